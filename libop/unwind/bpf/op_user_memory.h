/* op_user_memory.h: how op_step() reads a live stack from within the kernel. */
#ifndef OP_USER_MEMORY_H
#define OP_USER_MEMORY_H
#include "libop/unwind/bpf/op_kernel.h"

enum {
	/* The smallest. A read fails as a whole if one page is missing. */
	OP_PAGE_SIZE = 4096,
	/* Each read has a high fixed cost, so one serves several frames. */
	OP_WINDOW_SIZE = 4096,
	/* Registers are saved this far below the return address. */
	OP_WINDOW_BEFORE = 64,
};

struct op_window {
	uint64_t start, size;
	uint64_t words[OP_WINDOW_SIZE / 8];
};

struct op_stack_view {
	struct op_window *window;
};

/* Not static, so that the verifier goes through it once. */
int op_window_move(struct op_window *window, uint64_t address);

__noinline int op_window_move(struct op_window *window, uint64_t address)
{
	uint64_t in_page = address % OP_PAGE_SIZE;
	uint64_t before =
		in_page < OP_WINDOW_BEFORE ? in_page : OP_WINDOW_BEFORE;
	uint64_t size = OP_PAGE_SIZE - in_page + before;

	if (!window)
		return false;
	op_keep_in_register(size);
	if (size > OP_WINDOW_SIZE)
		size = OP_WINDOW_SIZE;
	window->start = address - before;
	window->size = bpf_probe_read_user(window->words, size,
					   (const void *)window->start) ?
			       0 :
			       size;
	return window->size != 0;
}

static __always_inline bool op_stack_read(struct op_stack_view stack,
					  uint64_t address, unsigned int size,
					  uint64_t *ret)
{
	struct op_window *window = stack.window;

	if (address % size || (address - window->start >= window->size &&
			       !op_window_move(window, address)))
		return false;
	*ret = window->words[(address - window->start) % OP_WINDOW_SIZE / 8];
	return true;
}
#endif
