/* op_ring.h: the reading side of one perf ring buffer. No locking. */
#ifndef OP_RING_H
#define OP_RING_H
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_error.h"

/** A zeroed one is unmapped. Tests may fill one in by hand. */
struct op_ring {
	struct perf_event_mmap_page *control;
	unsigned char *data;
	size_t size; /* of data; a power of two */
	uint64_t head, tail; /* what lies between them can be read */
};

/** Map a ring of @size bytes for the event @fd. */
struct op_error *op_ring_map(int fd, size_t size, struct op_ring *ret);
void op_ring_unmap(struct op_ring *ring);

/** Take note of what the kernel has written so far. */
void op_ring_begin(struct op_ring *ring);
/** The size of the next record, or 0 at the end. */
size_t op_ring_next_size(struct op_ring *ring);
/** Copy @size bytes, from @offset within the next record, to @to. */
void op_ring_copy(const struct op_ring *ring, size_t offset, void *to,
		  size_t size);

static inline void op_ring_skip(struct op_ring *ring, size_t size)
{
	ring->tail += size;
}

/** How much the kernel has written that has not been given back. */
size_t op_ring_used(const struct op_ring *ring);
/**
 * Give the space of the skipped records back. Returns how little space the
 * kernel had at worst since the last time.
 */
size_t op_ring_end(struct op_ring *ring);
#endif
