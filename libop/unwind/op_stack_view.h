/* op_stack_view.h: how op_step() reads a stack that was copied. */
#ifndef OP_STACK_VIEW_H
#define OP_STACK_VIEW_H
#include "libop/perf/op_stack_copy.h"

/** A copy of the stack from the address base up. */
struct op_stack_view {
	const struct op_stack_copy *copy;
	uint64_t base;
	uint64_t gap_start, gap_size; /* addresses that the copy leaves out */
};

static inline bool op_stack_read(struct op_stack_view stack, uint64_t address,
				 unsigned int size, uint64_t *ret)
{
	if (stack.gap_size && address + size > stack.gap_start) {
		if (address < stack.gap_start + stack.gap_size)
			return false;
		address -= stack.gap_size;
	}
	return op_stack_copy_read(stack.copy, address - stack.base, size, ret);
}
#endif
