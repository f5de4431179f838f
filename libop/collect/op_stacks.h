/* op_stacks.h: from a sample to its node in the profile's tree of stacks. */
#ifndef OP_STACKS_H
#define OP_STACKS_H
#include "libop/collect/op_frames.h"

/** Deeper than any stack that fits a copy. */
enum {
	OP_MAX_DEPTH = 4096
};

/** The outermost frame of a stack that was cut. */
extern const struct op_location op_truncation;

/** The stack seen last on one CPU, outermost first; the next is much like it.
 */
struct op_recent_stack {
	struct op_numbers frames, nodes;
};

/** Set the first two, and zero the rest. */
struct op_stacks {
	struct op_frames *frames;
	uint32_t max_depth; /* 0 if stacks are not recorded */
	struct op_numbers walked; /* frames, innermost first */
	struct op_numbers alone; /* for each frame, its stack without callers */
	struct op_recent_stack recent[8];
	uint32_t flush; /* of those */
};

/**
 * The stack of the sample @record of @process, whose own @frame is known. How
 * the walk went is added to the OP_STACKS_* among its event's @counters.
 */
struct op_error *op_stacks_add(struct op_stacks *stacks,
			       const struct op_process *process,
			       const struct op_record *record, uint32_t frame,
			       uint64_t *counters, uint32_t *ret);
void op_stacks_clear(struct op_stacks *stacks);
#endif
