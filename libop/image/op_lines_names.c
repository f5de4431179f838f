/*
 * A function's name lies in the entry that declared it. After link-time
 * optimization that is in another unit, and after dwz in another file.
 */
#include "libop/image/op_lines_private.h"

enum {
	MAX_REFERENCES = 16,
	MAX_CACHED_UNITS = 256,
	MAX_CACHED_BYTES = 64 << 20,
};

struct place {
	const struct op_dwarf_unit *unit;
	uint64_t offset;
};

void op_unit_cache_clear(struct op_unit_cache *cache)
{
	op_for_each (unit, &cache->units) {
		op_dwarf_unit_clear(*unit);
		free(*unit);
	}
	op_vector_clear(&cache->units);
	cache->bytes = 0;
}

static bool unit_holds(const struct op_dwarf_unit *unit,
		       const struct op_dwarf_file *file, uint64_t offset)
{
	return unit->format.file == file &&
	       offset - unit->offset < op_reader_left(&unit->bytes);
}

static struct op_dwarf_unit *add_unit(struct op_unit_cache *cache,
				      struct op_dwarf_file *file,
				      uint64_t start)
{
	op_auto(dwarf_unit) struct op_dwarf_unit unit = {};

	if (!op_dwarf_ok(file, op_vector_reserve(&cache->units, 1)) ||
	    !op_dwarf_unit_read(&unit, file, start, OP_DWARF_WHOLE_UNIT))
		return NULL;
	struct op_dwarf_unit *kept = malloc(sizeof(*kept));

	if (!kept) {
		op_dwarf_ok(file, op_error_nomem());
		return NULL;
	}
	*kept = unit;
	unit = (struct op_dwarf_unit){};
	cache->units.items[cache->units.count++] = kept;
	cache->bytes += kept->scratch.capacity;
	return kept;
}

static const struct op_dwarf_unit *unit_at(struct op_unit_cache *cache,
					   struct op_dwarf_file *file,
					   uint64_t offset)
{
	for (size_t i = cache->units.count; i--;)
		if (unit_holds(cache->units.items[i], file, offset))
			return cache->units.items[i];
	op_dwarf_list_units(file);
	size_t after =
		op_sorted_after(file->units.items, file->units.count, offset);

	return after ? add_unit(cache, file, file->units.items[after - 1].key) :
		       NULL;
}

static bool follow(struct op_lines *lines, struct place *place,
		   const struct op_dwarf_value *reference)
{
	struct op_dwarf_file *file = place->unit->format.file;

	switch (reference->form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		place->offset = reference->number;
		return true;
	case DW_FORM_ref_addr:
		if (file == lines->package) /* it counts from the unit's .dwo */
			return false;
		break;
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
		file = file->alt;
		break;
	default:
		return false;
	}
	if (!unit_holds(place->unit, file, reference->number)) {
		/* The cache would outlive the file of a split unit. */
		if (!file || (file != lines->file && file != lines->alt))
			return false;
		place->unit = unit_at(&lines->cache, file, reference->number);
	}
	if (place->unit)
		place->offset = reference->number - place->unit->offset;
	return place->unit;
}

const char *op_lines_function(struct op_lines *lines,
			      const struct op_dwarf_unit *unit, uint64_t offset)
{
	struct place place = { unit, offset };
	struct op_dwarf_entry entry;
	const char *name = NULL;

	if (lines->cache.units.count > MAX_CACHED_UNITS ||
	    lines->cache.bytes > MAX_CACHED_BYTES)
		op_unit_cache_clear(&lines->cache);
	for (int i = 0; i < MAX_REFERENCES &&
			op_dwarf_read_entry(place.unit, place.offset, &entry);
	     i++) {
		const struct op_dwarf_format *format = &place.unit->format;

		if (entry.linkage_name.form) {
			name = op_dwarf_text(format, &entry.linkage_name) ?:
									    name;
			break;
		}
		name = name ?: op_dwarf_text(format, &entry.name);
		if (!follow(lines, &place, &entry.origin))
			break;
	}
	return name && *name ? op_lines_keep(lines, name) : NULL;
}
