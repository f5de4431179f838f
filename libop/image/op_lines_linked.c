/* The further files that DWARF refers to: that of dwz, and those of split
 * units. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "libop/image/op_lines_private.h"
#include "libop/image/op_note.h"
#include "libop/image/op_symbols_private.h"

#define MAX_LINK_SIZE (2 * PATH_MAX)

static struct op_error *find_alt(struct op_lines *lines,
				 const struct op_search *search,
				 struct op_reader link, struct op_elf **ret)
{
	const struct op_elf *elf = lines->file->elf;
	const char *name = op_read_string(&link);

	if (!op_reader_left(&link))
		return op_error_new(
			OP_ERROR_DATA,
			"%s is damaged: cannot read its .gnu_debugaltlink",
			op_elf_path(elf));
	op_auto(free) char *id =
		op_build_id_text(link.at, op_reader_left(&link));

	if (!id)
		return op_error_nomem();
	OP_TRY(op_symbols_alt_file(lines->symbols, search, elf, name, id, ret));
	if (*ret)
		return NULL;
	op_auto(free) char *shortfall = op_format(
		"lacks some names of source files and inlined functions, which are in %s",
		name);

	return shortfall ?
		       op_symbols_explain_missing(lines->symbols, shortfall) :
		       op_error_nomem();
}

void op_lines_open_alt(struct op_lines *lines, const struct op_search *search)
{
	op_auto(elf) struct op_elf *alt = NULL;
	GElf_Shdr header;

	if (!op_elf_find_section(lines->file->elf, ".gnu_debugaltlink",
				 &header))
		return;
	Elf_Data *data =
		op_elf_chunk(lines->file->elf, header.sh_offset,
			     OP_MIN(header.sh_size, MAX_LINK_SIZE), ELF_T_BYTE);
	struct op_reader link = data ? op_reader_of(data->d_buf, data->d_size) :
				       op_reader_of("", 1);

	if (op_dwarf_ok(lines->file, find_alt(lines, search, link, &alt)))
		lines->alt = op_dwarf_open(alt, &lines->trouble);
	lines->file->alt = lines->alt;
}

static struct op_error *add_beside(struct op_texts *paths,
				   const struct op_elf *elf, const char *name)
{
	if (!elf)
		return NULL;
	const char *path = op_elf_path(elf);
	int length = (int)(basename(path) - path);

	if (*name != '/' && name != basename(name))
		OP_TRY(op_texts_add(paths, "%.*s%s", length, path, name));
	return op_texts_add(paths, "%.*s%s", length, path, basename(name));
}

/* Where it was compiled, and where it would be after moving with the program.
 */
static struct op_error *list_places(const struct op_lines *lines,
				    const char *directory, const char *name,
				    struct op_texts *paths)
{
	const char *slash = directory && *name != '/' ? "/" : "";

	if (!*slash)
		directory = "";
	if (lines->root)
		OP_TRY(op_texts_add(paths, "%s/%s%s%s", lines->root, directory,
				    slash, name));
	OP_TRY(op_texts_add(paths, "%s%s%s", directory, slash, name));
	OP_TRY(add_beside(paths, lines->file->elf, name));
	return add_beside(paths, op_symbols_binary(lines->symbols), name);
}

static bool read_split_unit(struct op_dwarf_file *file, uint64_t id,
			    struct op_dwarf_unit *unit)
{
	op_dwarf_list_units(file);
	op_for_each (place, &file->units)
		if (op_dwarf_unit_read(unit, file, place->key,
				       OP_DWARF_ROOT_ONLY) &&
		    unit->dwo_id == id)
			return op_dwarf_unit_read(unit, file, place->key,
						  OP_DWARF_WHOLE_UNIT);
	return false;
}

static struct op_error *try_split_file(struct op_lines *lines, const char *path,
				       uint64_t id, struct op_dwarf_unit *unit,
				       struct op_dwarf_file **ret)
{
	const struct op_build build = { .owner = lines->owner };
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_elf_open_path(path, &elf));
	OP_TRY(op_build_trust(&build, elf));
	op_auto(dwarf) struct op_dwarf_file *file =
		op_dwarf_open(elf, &lines->trouble);

	if (!file)
		return op_error_nomem();
	if (!read_split_unit(file, id, unit))
		return op_error_new(
			OP_ERROR_DATA,
			"%s is of another build: it has no unit with the id %016" PRIx64,
			path, id);
	*ret = op_take(&file);
	return NULL;
}

/* Of several failures, a file that was refused says more than an absent one. */
static struct op_error *find_split_file(struct op_lines *lines,
					const struct op_dwarf_unit *skeleton,
					struct op_dwarf_unit *unit,
					struct op_dwarf_file **ret)
{
	const struct op_dwarf_format *format = &skeleton->format;
	const char *name = op_dwarf_text(format, &skeleton->root.dwo_name);
	op_auto(texts) struct op_texts paths = {};
	op_auto(error) struct op_error *reason = NULL;

	OP_TRY(list_places(lines,
			   op_dwarf_text(format, &skeleton->root.directory),
			   name ?: "", &paths));
	op_for_each (path, &paths) {
		struct op_error *err = try_split_file(
			lines, *path, skeleton->dwo_id, unit, ret);

		if (!err)
			return NULL;
		if (reason && reason->os_code == ENOENT &&
		    err->os_code != ENOENT)
			op_error_destroy(op_take(&reason));
		op_dwarf_note(&reason, err);
	}
	return op_error_hint(
		op_error_wrap(op_take(&reason),
			      "%s keeps its inlined calls in .dwo files",
			      op_elf_path(lines->file->elf)),
		"put that build's .dwo files beside it, or build without -gsplit-dwarf");
}

struct op_dwarf_file *op_lines_open_split(struct op_lines *lines,
					  const struct op_dwarf_unit *skeleton,
					  struct op_dwarf_unit *unit)
{
	struct op_dwarf_file *file = NULL;

	if (op_dwarf_ok(lines->file,
			find_split_file(lines, skeleton, unit, &file)))
		op_dwarf_unit_join(unit, skeleton);
	return file;
}
