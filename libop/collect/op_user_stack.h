/* op_user_stack.h: walking a sample's user stack over the collector's images.
 */
#ifndef OP_USER_STACK_H
#define OP_USER_STACK_H
#include "libop/collect/op_frames.h"
#include "libop/unwind/op_walk.h"

/** How a walk went. */
struct op_user_walk {
	enum op_walk_end end;
	bool needed_no_copy; /* the kernel got as far as there was to go */
	bool was_checked, differs; /* against a walk of a copy */
};

/**
 * Add the user frames of the sample @record to @walked, innermost first, until
 * that holds @max_depth. @ret is left alone if the sample has no registers.
 */
struct op_error *
op_user_stack_walk(struct op_frames *frames, const struct op_process *process,
		   const struct op_record *record, uint32_t max_depth,
		   struct op_numbers *walked, struct op_user_walk *ret);
#endif
