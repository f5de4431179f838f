/* Finding the further files that DWARF names, and among them that of dwz. */
#include <errno.h>
#include <limits.h>

#include "libop/image/op_archive.h"
#include "libop/image/op_lines_private.h"
#include "libop/image/op_note.h"
#include "libop/image/op_symbols_private.h"

#define MAX_LINK_SIZE ((size_t)2 * PATH_MAX)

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

	if (lines->root_is_archive) {
		op_auto(free) char *place = op_archive_linked_place(
			&lines->symbols->build, directory, name);

		OP_TRY(place ? op_texts_add(paths, "%s%s", lines->root, place) :
			       op_error_nomem());
	}
	if (!*slash)
		directory = "";
	if (lines->root)
		OP_TRY(op_texts_add(paths, "%s/%s%s%s", lines->root, directory,
				    slash, name));
	OP_TRY(op_texts_add(paths, "%s%s%s", directory, slash, name));
	OP_TRY(add_beside(paths, lines->file->elf, name));
	return add_beside(paths, op_symbols_binary(lines->symbols), name);
}

static struct op_error *try_path(struct op_lines *lines, const char *path,
				 bool is_archived,
				 const struct op_linked_file *wanted,
				 struct op_dwarf_file **ret)
{
	const struct op_build build = { .owner = lines->owner };
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_elf_open_path(path, &elf));
	if (!is_archived)
		OP_TRY(op_build_trust(&build, elf));
	op_auto(dwarf) struct op_dwarf_file *file =
		op_dwarf_open(elf, &lines->trouble);

	if (!file)
		return op_error_nomem();
	OP_TRY(wanted->check(file, wanted->context));
	OP_TRY(op_archive_visit(&lines->visitor,
				op_archive_linked_place(&lines->symbols->build,
							wanted->directory,
							wanted->name),
				elf));
	*ret = op_take(&file);
	return NULL;
}

/* Of several failures, a file that was refused says more than an absent one. */
struct op_error *op_lines_open_linked(struct op_lines *lines,
				      const struct op_linked_file *wanted,
				      struct op_dwarf_file **ret)
{
	op_auto(texts) struct op_texts paths = {};
	op_auto(error) struct op_error *reason = NULL;

	OP_TRY(list_places(lines, wanted->directory, wanted->name, &paths));
	op_for_each (path, &paths) {
		bool is_archived =
			lines->root_is_archive && path == paths.items;
		struct op_error *err =
			try_path(lines, *path, is_archived, wanted, ret);

		if (!err)
			return NULL;
		if (reason && reason->os_code == ENOENT &&
		    err->os_code != ENOENT)
			op_error_destroy(op_take(&reason));
		op_dwarf_note(&reason, err);
	}
	return op_take(&reason);
}

/* False if there is no such section. */
static bool read_link(const struct op_elf *elf, const char *section,
		      struct op_reader *ret)
{
	GElf_Shdr header;

	*ret = (struct op_reader){ .failed = true };
	if (!op_elf_find_section(elf, section, &header))
		return false;
	Elf_Data *data =
		op_elf_chunk(elf, header.sh_offset,
			     OP_MIN(header.sh_size, MAX_LINK_SIZE), ELF_T_BYTE);

	if (data)
		*ret = op_reader_of(data->d_buf, data->d_size);
	return true;
}

static struct op_error *damaged_link(const struct op_lines *lines)
{
	return op_error_new(
		OP_ERROR_DATA,
		"%s is damaged: cannot read its link to the file of dwz",
		op_elf_path(lines->file->elf));
}

#define SHORTFALL "lacks some names of source files and inlined functions"

/* A .gnu_debugaltlink holds a name and a build-id. */
static struct op_error *open_by_build_id(struct op_lines *lines,
					 const struct op_search *search,
					 struct op_reader link)
{
	op_auto(elf) struct op_elf *alt = NULL;
	const char *name = link.failed ? NULL : op_read_string(&link);

	if (!name || !op_reader_left(&link))
		return damaged_link(lines);
	op_auto(free) char *id =
		op_build_id_text(link.at, op_reader_left(&link));
	op_auto(free) char *shortfall =
		op_format(SHORTFALL ", which are in %s", name);

	if (!id || !shortfall)
		return op_error_nomem();
	OP_TRY(op_symbols_alt_file(lines->symbols, search, lines->file->elf,
				   name, id, &alt));
	if (!alt)
		return op_symbols_explain_missing(lines->symbols, shortfall);
	lines->alt = op_dwarf_open(alt, &lines->trouble);
	return NULL;
}

/* A .debug_sup holds a version, a flag, a name and a checksum, which is left.
 */
static const char *read_supplement_name(struct op_reader *link)
{
	return op_read_bytes(link, 3) ? op_read_string(link) : NULL;
}

static struct op_error *check_supplement(struct op_dwarf_file *file,
					 void *context)
{
	const struct op_reader *wanted = context;
	size_t size = op_reader_left(wanted);
	struct op_reader link;

	if (read_link(file->elf, ".debug_sup", &link) &&
	    read_supplement_name(&link) && op_reader_left(&link) == size &&
	    !memcmp(link.at, wanted->at, size))
		return NULL;
	return op_error_new(OP_ERROR_DATA,
			    "%s is of another build: its checksum differs",
			    op_elf_path(file->elf));
}

static struct op_error *open_by_checksum(struct op_lines *lines,
					 struct op_reader link)
{
	struct op_linked_file wanted = { .name = read_supplement_name(&link),
					 .check = check_supplement,
					 .context = &link };

	if (!wanted.name || op_reader_left(&link) < 2)
		return damaged_link(lines);
	struct op_error *err =
		op_lines_open_linked(lines, &wanted, &lines->alt);

	return err ? op_error_wrap(err, "%s " SHORTFALL,
				   op_elf_path(lines->file->elf)) :
		     NULL;
}

void op_lines_open_alt(struct op_lines *lines, const struct op_search *search)
{
	struct op_dwarf_file *file = lines->file;
	struct op_reader link;

	if (read_link(file->elf, ".gnu_debugaltlink", &link))
		op_dwarf_ok(file, open_by_build_id(lines, search, link));
	else if (read_link(file->elf, ".debug_sup", &link))
		op_dwarf_ok(file, open_by_checksum(lines, link));
	file->alt = lines->alt;
}
