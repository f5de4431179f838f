/* Which unit describes which code. */
#include "libop/image/op_lines_private.h"

static bool add_range(struct op_dwarf_file *file, struct op_unit_ranges *ranges,
		      uint64_t unit, struct op_dwarf_range range)
{
	return op_dwarf_ok(file, op_vector_push(ranges, (struct op_unit_range){
								unit, range }));
}

/* The set of ranges at the start of @section, which is stepped over. */
static bool read_set(struct op_dwarf_file *file, struct op_reader *section,
		     struct op_unit_ranges *ranges)
{
	struct op_dwarf_format format = { .file = file };
	const unsigned char *start = section->at;
	uint64_t length = op_dwarf_length(&format, section);
	const void *bytes = op_read_bytes(section, length);
	struct op_reader set = op_reader_of(bytes, bytes ? length : 0);
	uint64_t version = op_dwarf_uint(file, &set, 2);
	uint64_t unit = op_dwarf_uint(file, &set, format.offset_size);
	size_t size = op_read_uint(&set, 1);

	if (version != 2 || (size != 4 && size != 8) || op_read_uint(&set, 1))
		return false;
	op_read_bytes(&set, (size_t)(start - set.at) % (2 * size));
	while (op_reader_left(&set) >= 2 * size) {
		struct op_dwarf_range range;

		range.start = op_dwarf_uint(file, &set, size);
		range.end = range.start + op_dwarf_uint(file, &set, size);
		if (op_dwarf_is_code(file, range.start) &&
		    !add_range(file, ranges, unit, range))
			return false;
	}
	return true;
}

/* Damage here costs only time: the units that it hides count as unlisted. */
const struct op_unit_ranges *op_lines_listed_ranges(struct op_lines *lines)
{
	if (lines->knows_listed)
		return &lines->listed;
	struct op_reader section =
		op_dwarf_view(lines->file, OP_DEBUG_ARANGES, 0, UINT64_MAX);

	while (op_reader_left(&section) &&
	       read_set(lines->file, &section, &lines->listed))
		;
	lines->knows_listed = true;
	return &lines->listed;
}

static void add_unlisted(struct op_lines *lines, struct op_dwarf_unit *unit,
			 uint64_t offset)
{
	op_auto(vector) struct op_dwarf_ranges ranges = {};

	if (!op_dwarf_unit_read(unit, lines->file, offset,
				OP_DWARF_ROOT_ONLY) ||
	    !op_dwarf_read_ranges(&unit->format, &unit->root.code, &ranges))
		return;
	op_for_each (range, &ranges)
		add_range(lines->file, &lines->unlisted, offset, *range);
}

/* clang lists none of its units. */
const struct op_unit_ranges *op_lines_unlisted_ranges(struct op_lines *lines)
{
	op_auto(dwarf_unit) struct op_dwarf_unit unit = {};
	struct op_dwarf_file *file = lines->file;

	if (lines->knows_unlisted)
		return &lines->unlisted;
	op_dwarf_list_units(file);
	op_for_each (listed, &lines->listed) {
		size_t after = op_sorted_after(file->units.items,
					       file->units.count, listed->unit);

		if (after && file->units.items[after - 1].key == listed->unit)
			file->units.items[after - 1].item = true;
	}
	op_for_each (place, &file->units)
		if (!place->item)
			add_unlisted(lines, &unit, place->key);
	lines->knows_unlisted = true;
	return &lines->unlisted;
}
