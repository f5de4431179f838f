/* op_parts.h: gathering from a ring what op_walk_parts.h describes. */
#ifndef OP_PARTS_H
#define OP_PARTS_H
#include "libop/perf/op_ring.h"
#include "libop/perf/op_stack_copy.h"

/** The parts of one sample. */
struct op_parts {
	uint32_t tid;
	uint32_t walk_size; /* 0 if there are none */
	uint32_t piece_count;
};

/** Of the walk, and of the list of pieces that follows it once gathered. */
static inline size_t op_parts_size(const struct op_parts *parts)
{
	return parts->walk_size +
	       parts->piece_count * sizeof(struct op_stack_piece);
}

/**
 * Move @ring past the parts that the event @id wrote, to the record after them.
 * Those of a sample that was lost are passed over; @start is set to the rest.
 */
struct op_parts op_parts_skip(struct op_ring *ring, uint64_t id,
			      struct op_ring *start);
/**
 * Gather @parts, which lie from @start on, at @to. Returns the stretch of the
 * ring in which the pieces of the stack stay.
 */
struct op_stack_copy op_parts_gather(const struct op_parts *parts,
				     struct op_ring start, unsigned char *to);
#endif
