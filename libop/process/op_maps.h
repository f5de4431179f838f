/* op_maps.h: what backs each executable address of one process. No locking. */
#ifndef OP_MAPS_H
#define OP_MAPS_H
#include "libop/image/op_image.h"
#include "libop/perf/op_record.h"

/** What one mmap call mapped. Forks and splits share it. */
struct op_backing {
	uint32_t references;
	struct op_file_identity identity;
	uint64_t start, end; /* of the whole mapping */
	int64_t seen; /* CLOCK_MONOTONIC when the kernel told of it */
	struct op_image *image; /* held; NULL until someone needs it */
	/* Of anonymous memory: the file that was there before, held, or NULL.
	 */
	struct op_backing *covered;
	uint64_t covered_shift; /* from an address to that file's offset */
	uint32_t taught_as; /* its image's number, once a walk has been here */
	/* The collector's note of the image's row in a profile. */
	struct {
		uint32_t flush, pid, image;
	} row;
	char path[];
};

struct op_mapping {
	uint64_t start, end; /* virtual addresses; end is excluded */
	uint64_t offset; /* of start within the file, in bytes */
	struct op_backing *backing;
};

/** Sorted, without overlaps. A zeroed one is empty. */
OP_DEFINE_VECTOR(op_maps, struct op_mapping);

/** Add what @record mapped. Like mmap(2), it replaces what it overlaps. */
struct op_error *op_maps_add(struct op_maps *maps,
			     const struct op_mmap_record *record, int64_t time);
/** Make the empty @maps equal to @from. */
struct op_error *op_maps_copy(struct op_maps *maps, const struct op_maps *from);
/**
 * Keep what overlaps a range of @live, and what was seen at @time or later. If
 * @live is empty, since it could not be read, keep some hundred files instead.
 */
void op_maps_prune(struct op_maps *maps, const struct op_maps *live,
		   int64_t time);
void op_maps_clear(struct op_maps *maps);
#define op_drop_maps op_maps_clear

/** NULL if @address is unmapped. Valid until @maps changes. */
const struct op_mapping *op_maps_find(const struct op_maps *maps,
				      uint64_t address);

/** Whether a mapping's path is a file's, if only one deleted or in memory. */
bool op_path_is_file(const char *path);

static inline bool op_backing_is_file(const struct op_backing *backing)
{
	return op_path_is_file(backing->path);
}

static inline struct op_backing *op_backing_hold(struct op_backing *backing)
{
	if (backing)
		backing->references++;
	return backing;
}

void op_backing_release(struct op_backing *backing);
#endif
