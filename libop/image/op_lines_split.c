/* Split units: each in its own .dwo file, or all in one package, a .dwp. */
#include <errno.h>
#include <inttypes.h>

#include "libop/image/op_lines_private.h"

struct wanted_unit {
	uint64_t id;
	struct op_dwarf_unit *unit;
};

static struct op_error *no_such_unit(const struct op_dwarf_file *file,
				     uint64_t id)
{
	return op_error_new(
		OP_ERROR_DATA,
		"%s is of another build: it has no unit with the id %016" PRIx64,
		op_elf_path(file->elf), id);
}

static struct op_error *read_from_dwo(struct op_dwarf_file *file, void *context)
{
	const struct wanted_unit *wanted = context;

	wanted->unit->part = (struct op_dwarf_part){};
	op_dwarf_list_units(file);
	op_for_each (place, &file->units)
		if (op_dwarf_unit_read(wanted->unit, file, place->key,
				       OP_DWARF_WHOLE_UNIT) &&
		    wanted->unit->dwo_id == wanted->id)
			return NULL;
	return no_such_unit(file, wanted->id);
}

/* A package's index is an array of 32-bit words, but for the units' ids. */
static uint64_t index_number(struct op_dwarf_file *package, uint64_t word,
			     size_t size)
{
	struct op_reader reader =
		op_dwarf_view(package, OP_DEBUG_CU_INDEX, 4 * word, size);

	return op_dwarf_uint(package, &reader, size);
}

enum {
	COLUMN_COUNT_WORD = 1,
	SLOT_COUNT_WORD = 3,
	FIRST_ID_WORD = 4,
	MAX_COLUMNS = 16,
	MAX_PROBES = 4096,
};

/* Rows count from 1, so 0 is none. */
static uint64_t find_row(struct op_dwarf_file *package, uint64_t slots,
			 uint64_t id)
{
	for (uint64_t probe = 0; probe < OP_MIN(slots, MAX_PROBES); probe++) {
		uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
		uint64_t row = index_number(
			package, FIRST_ID_WORD + 2 * slots + slot, 4);

		if (!row ||
		    index_number(package, FIRST_ID_WORD + 2 * slot, 8) == id)
			return row;
	}
	return 0;
}

static struct op_error *read_from_package(struct op_dwarf_file *package,
					  void *context)
{
	const struct wanted_unit *wanted = context;
	uint64_t columns = index_number(package, COLUMN_COUNT_WORD, 4);
	uint64_t slots = index_number(package, SLOT_COUNT_WORD, 4);
	uint64_t row = find_row(package, slots, wanted->id);
	uint64_t offsets[DW_SECT_RNGLISTS + 1] = {};

	for (uint64_t i = 0; i < OP_MIN(columns, MAX_COLUMNS); i++) {
		uint64_t title = FIRST_ID_WORD + 3 * slots + i;
		uint64_t section = index_number(package, title, 4);

		if (section < OP_COUNT_OF(offsets))
			offsets[section] =
				index_number(package, title + row * columns, 4);
	}
	wanted->unit->part = (struct op_dwarf_part){
		.abbrev = offsets[DW_SECT_ABBREV],
		.str_offsets = offsets[DW_SECT_STR_OFFSETS],
		.rnglists = offsets[DW_SECT_RNGLISTS],
	};
	if (row &&
	    op_dwarf_unit_read(wanted->unit, package, offsets[DW_SECT_INFO],
			       OP_DWARF_WHOLE_UNIT) &&
	    wanted->unit->dwo_id == wanted->id)
		return NULL;
	return no_such_unit(package, wanted->id);
}

/* It is named after the program. */
static struct op_error *try_package(struct op_lines *lines,
				    struct wanted_unit *wanted)
{
	if (lines->package)
		return read_from_package(lines->package, wanted);
	const struct op_elf *program =
		op_symbols_binary(lines->symbols) ?: lines->file->elf;
	op_auto(free) char *name = op_format("%s.dwp", op_elf_path(program));
	const struct op_linked_file package = { NULL, name, read_from_package,
						wanted };

	return name ? op_lines_open_linked(lines, &package, &lines->package) :
		      op_error_nomem();
}

static struct op_error *find_unit(struct op_lines *lines,
				  const struct op_dwarf_unit *skeleton,
				  struct op_dwarf_unit *unit,
				  struct op_dwarf_file **ret)
{
	const struct op_dwarf_format *format = &skeleton->format;
	struct wanted_unit wanted = { skeleton->dwo_id, unit };
	const struct op_linked_file dwo = {
		op_dwarf_text(format, &skeleton->root.directory),
		op_dwarf_text(format, &skeleton->root.dwo_name) ?: "",
		read_from_dwo, &wanted
	};
	op_auto(error) struct op_error *packaged = try_package(lines, &wanted);

	if (!packaged)
		return NULL;
	op_auto(error) struct op_error *alone =
		op_lines_open_linked(lines, &dwo, ret);

	if (!alone)
		return NULL;
	return packaged->os_code == ENOENT ? op_take(&alone) :
					     op_take(&packaged);
}

bool op_lines_read_split(struct op_lines *lines,
			 const struct op_dwarf_unit *skeleton,
			 struct op_dwarf_unit *unit, struct op_dwarf_file **dwo)
{
	struct op_error *err = find_unit(lines, skeleton, unit, dwo);

	if (!err) {
		op_dwarf_unit_join(unit, skeleton);
		return true;
	}
	err = op_error_wrap(err, "%s keeps its inlined calls in other files",
			    op_elf_path(lines->file->elf));
	return op_dwarf_ok(
		lines->file,
		op_error_hint(
			err,
			"put that build's .dwo files or .dwp file beside it, or build without -gsplit-dwarf"));
}
