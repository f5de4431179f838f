/* op_parts.h: gathering from a ring what op_walk_parts.h describes. */
#ifndef OP_PARTS_H
#define OP_PARTS_H
#include "libop/perf/op_ring.h"

/** The parts of one sample. Gathered, the stack follows the walk. */
struct op_parts {
	uint32_t tid;
	uint32_t walk_size; /* 0 if there are none */
	uint32_t stack_size;
	uint64_t stack_base;
};

/**
 * Move @ring past the parts that the event @id wrote, to the record after them.
 * Those of a sample that was lost are passed over; @start is set to the rest.
 */
struct op_parts op_parts_skip(struct op_ring *ring, uint64_t id,
			      struct op_ring *start);
/** Copy @parts, which lie from @start up to the position @end, to @to. */
void op_parts_gather(const struct op_parts *parts, struct op_ring start,
		     uint64_t end, unsigned char *to);
#endif
