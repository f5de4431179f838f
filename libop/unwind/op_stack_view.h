/* op_stack_view.h: how op_step() reads a stack that was copied. */
#ifndef OP_STACK_VIEW_H
#define OP_STACK_VIEW_H
#include "libop/perf/op_stack_copy.h"

/** A copy of the stack: in pieces, or without any from the address base up. */
struct op_stack_view {
	const struct op_stack_copy *copy;
	uint64_t base;
	const struct op_stack_piece *pieces; /* in the order of addresses */
	size_t piece_count;
};

/** Where the copy would have the @size bytes at @address; or beyond its end. */
static inline uint64_t op_stack_offset(struct op_stack_view stack,
				       uint64_t address, unsigned int size)
{
	const struct op_stack_piece *piece = stack.pieces;

	if (!stack.piece_count)
		return address - stack.base;
	for (size_t left = stack.piece_count; left > 1; left -= left / 2)
		if (piece[left / 2].address <= address)
			piece += left / 2;
	uint64_t into = address - piece->address;

	return into < piece->size && size <= piece->size - into ?
		       piece->offset + into :
		       UINT64_MAX;
}

static inline bool op_stack_read(struct op_stack_view stack, uint64_t address,
				 unsigned int size, uint64_t *ret)
{
	return op_stack_copy_read(
		stack.copy, op_stack_offset(stack, address, size), size, ret);
}
#endif
