/*
 * op_dwarf_unit.h: one unit of .debug_info. libdw decodes its entries, and is
 * shown this unit alone, so that memory follows the largest unit rather than
 * the file.
 */
#ifndef OP_DWARF_UNIT_H
#define OP_DWARF_UNIT_H
#include "libop/image/op_dwarf_library.h"
#include "libop/image/op_dwarf_value.h"

/** What we need of a debugging information entry. */
struct op_dwarf_entry {
	struct op_dwarf_code code;
	struct op_dwarf_value name, linkage_name;
	struct op_dwarf_value origin; /* the entry that this one completes */
	struct op_dwarf_value call_file, call_line;
	/* Only in the root of a unit: */
	struct op_dwarf_value line_table, directory, dwo_name, dwo_id;
	struct op_dwarf_value str_offsets_base, addr_base;
	struct op_dwarf_value rnglists_base, ranges_base;
};

/** Where a package keeps what was at the start of these sections of a .dwo. */
struct op_dwarf_part {
	uint64_t abbrev, str_offsets, rnglists;
};

/** Zero it before its first use. */
struct op_dwarf_unit {
	struct op_dwarf_part part; /* set by the caller, before reading */
	struct op_dwarf_format format;
	uint64_t offset; /* in .debug_info */
	struct op_reader bytes; /* its header included */
	uint64_t root_offset; /* like those of all entries, within the unit */
	struct op_dwarf_entry root;
	uint64_t dwo_id; /* pairs a skeleton with its split unit */

	struct op_libdw_view view;
	struct op_buffer scratch;
};

enum op_dwarf_reach {
	OP_DWARF_ROOT_ONLY,
	OP_DWARF_WHOLE_UNIT
};

/** Make @unit the one at @offset, reusing its memory. False if damaged. */
bool op_dwarf_unit_read(struct op_dwarf_unit *unit, struct op_dwarf_file *file,
			uint64_t offset, enum op_dwarf_reach reach);
void op_dwarf_unit_clear(struct op_dwarf_unit *unit);
#define op_drop_dwarf_unit op_dwarf_unit_clear

/** Give a split @unit what it inherits from @skeleton. */
void op_dwarf_unit_join(struct op_dwarf_unit *unit,
			const struct op_dwarf_unit *skeleton);
bool op_dwarf_read_entry(const struct op_dwarf_unit *unit, uint64_t offset,
			 struct op_dwarf_entry *ret);

/** Fill in the units of @file, once: their offsets are the keys. */
void op_dwarf_list_units(struct op_dwarf_file *file);
#endif
