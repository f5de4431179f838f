#include "libop/process/op_maps.h"

#include <string.h>

#include "libutil/op_sort.h"

enum {
	MOST_UNCONFIRMED_FILES = 1024
};

/* The position of the first mapping that ends after @address. */
static size_t first_after(const struct op_maps *maps, uint64_t address)
{
	return op_count_leading(i, maps->count, maps->items[i].end <= address);
}

const struct op_mapping *op_maps_find(const struct op_maps *maps,
				      uint64_t address)
{
	size_t at = first_after(maps, address);

	return at < maps->count && maps->items[at].start <= address ?
		       &maps->items[at] :
		       NULL;
}

static struct op_mapping part_of(const struct op_mapping *whole, uint64_t start,
				 uint64_t end)
{
	return (struct op_mapping){ start, end,
				    whole->offset + (start - whole->start),
				    op_backing_hold(whole->backing) };
}

/* There must be room for two more. */
static void insert(struct op_maps *maps, struct op_mapping added)
{
	size_t first = first_after(maps, added.start), last = first, count = 0;
	struct op_mapping *items = maps->items, parts[3];

	while (last < maps->count && items[last].start < added.end)
		last++;
	if (first < last && items[first].start < added.start)
		parts[count++] =
			part_of(&items[first], items[first].start, added.start);
	parts[count++] = added;
	if (first < last && items[last - 1].end > added.end)
		parts[count++] = part_of(&items[last - 1], added.end,
					 items[last - 1].end);
	for (size_t i = first; i < last; i++)
		op_backing_release(items[i].backing);
	memmove(&items[first + count], &items[last],
		(maps->count - last) * sizeof(*items));
	memcpy(&items[first], parts, count * sizeof(*items));
	maps->count += count - (last - first);
}

/* The kernel marks a file that has lost its name; the rest is what it was. */
static size_t path_length(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path), marked = sizeof(mark) - 1;

	return length > marked && !strcmp(path + length - marked, mark) ?
		       length - marked :
		       length;
}

static void note_covered_file(const struct op_maps *maps,
			      struct op_backing *added)
{
	for (size_t at = first_after(maps, added->start);
	     at < maps->count && maps->items[at].start < added->end &&
	     !added->covered;
	     at++) {
		const struct op_mapping *old = &maps->items[at];
		bool is_file = op_backing_is_file(old->backing);

		added->covered = op_backing_hold(
			is_file ? old->backing : old->backing->covered);
		added->covered_shift = is_file ? old->offset - old->start :
						 old->backing->covered_shift;
	}
}

struct op_error *op_maps_add(struct op_maps *maps,
			     const struct op_mmap_record *record, int64_t time)
{
	uint64_t end = record->start + record->size;
	size_t length = path_length(record->path);

	if (end <= record->start)
		return NULL;
	OP_TRY(op_vector_reserve(maps, 2));
	struct op_backing *backing = malloc(sizeof(*backing) + length + 1);
	if (!backing)
		return op_error_nomem();
	*backing = (struct op_backing){ .references = 1,
					.identity = record->identity,
					.start = record->start,
					.end = end,
					.seen = time };
	*(char *)mempcpy(backing->path, record->path, length) = '\0';
	if (!op_backing_is_file(backing))
		note_covered_file(maps, backing);
	insert(maps, (struct op_mapping){ record->start, end, record->offset,
					  backing });
	return NULL;
}

struct op_error *op_maps_copy(struct op_maps *maps, const struct op_maps *from)
{
	OP_TRY(op_vector_reserve(maps, from->count));
	op_for_each (mapping, from)
		maps->items[maps->count++] =
			part_of(mapping, mapping->start, mapping->end);
	return NULL;
}

static bool overlaps(const struct op_maps *maps,
		     const struct op_mapping *mapping)
{
	size_t at = first_after(maps, mapping->start);

	return at < maps->count && maps->items[at].start < mapping->end;
}

void op_maps_prune(struct op_maps *maps, const struct op_maps *live,
		   int64_t time)
{
	size_t kept = 0;

	op_for_each (mapping, maps) {
		bool may_live =
			live->count ?
				overlaps(live, mapping) :
				kept < MOST_UNCONFIRMED_FILES &&
					op_backing_is_file(mapping->backing);

		if (may_live || mapping->backing->seen >= time)
			maps->items[kept++] = *mapping;
		else
			op_backing_release(mapping->backing);
	}
	maps->count = kept;
}

void op_maps_clear(struct op_maps *maps)
{
	op_for_each (mapping, maps)
		op_backing_release(mapping->backing);
	op_vector_clear(maps);
}

bool op_path_is_file(const char *path)
{
	static const char *const anonymous[] = { "//anon", "/dev/zero",
						 "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < OP_COUNT_OF(anonymous); i++)
		if (op_starts_with(path, anonymous[i]))
			return false;
	return path[0] == '/';
}

void op_backing_release(struct op_backing *backing)
{
	if (!backing || --backing->references)
		return;
	if (backing->image)
		backing->image->mappings--;
	op_backing_release(backing->covered);
	free(backing);
}
