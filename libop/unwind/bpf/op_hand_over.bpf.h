/* op_hand_over.bpf.h: copy the part of a stack that could not be walked. */
#ifndef OP_HAND_OVER_BPF_H
#define OP_HAND_OVER_BPF_H
#include "libop/unwind/bpf/op_maps.bpf.h"

enum {
	/* Of a stack whose end is unknown, and when the credit has run out. */
	OP_GUESSED_STACK = 64 << 10,
	/* The kernel maps nothing else this close to the first stack. */
	OP_FIRST_STACK_ROOM = 128 << 20,
	OP_THREAD_STACK_ROOM = 64 << 20,
	/* The credit grows by the size of the ring in 2^26 ns. */
	OP_CREDIT_TIME_BITS = 26,
};

/* 0 if unknown. A C library keeps a thread's variables just above its stack. */
static __always_inline uint64_t end_of_stack(const struct task_struct *task,
					     uint64_t sp)
{
	uint64_t first = task->mm->start_stack;
	uint64_t variables = op_native_thread_pointer(task);

	if (first - sp < OP_FIRST_STACK_ROOM)
		return first + 8;
	return task->pid != task->tgid &&
			       variables - sp < OP_THREAD_STACK_ROOM ?
		       variables :
		       0;
}

/* Large copies must leave the collector time to teach what ends them. */
static __always_inline uint64_t allowed_size(const struct op_walking *walking,
					     uint64_t wanted)
{
	struct op_workspace *work = walking->work;
	uint64_t ring = walking->cpu->ring_size, now = bpf_ktime_get_ns();
	uint64_t passed = now - work->credited;
	uint64_t credit = ring / 2;

	if (!(passed >> OP_CREDIT_TIME_BITS))
		credit = work->credit + (passed * ring >> OP_CREDIT_TIME_BITS);
	if (credit > ring / 2)
		credit = ring / 2;
	if (wanted > OP_MAX_HANDED_STACK)
		wanted = OP_MAX_HANDED_STACK;
	if (wanted > OP_GUESSED_STACK && wanted > credit)
		wanted = credit > OP_GUESSED_STACK ? credit : OP_GUESSED_STACK;
	work->credit = wanted > OP_GUESSED_STACK ? credit - wanted : credit;
	work->credited = now;
	return wanted;
}

static __always_inline bool send_piece(const struct op_walking *walking)
{
	struct op_workspace *work = walking->work;
	uint64_t filled = work->filled;

	work->filled = 0;
	op_keep_in_register(filled);
	return !filled ||
	       (filled <= sizeof(work->piece) && op_send_part(walking, filled));
}

/* A page that was never touched holds no frame, but more may lie above it. */
static long copy_page(uint32_t index __attribute__((unused)),
		      struct op_walking *walking)
{
	struct op_workspace *work = walking->work;
	uint64_t at = work->next, filled = work->filled % OP_PIECE_SIZE;
	uint64_t size = OP_PAGE_SIZE - at % OP_PAGE_SIZE;

	if (size > work->end - at)
		size = work->end - at;
	op_keep_in_register(size);
	if (size > OP_PAGE_SIZE)
		return 1;
	if (!filled)
		work->part.address = at;
	work->next = at + size;
	uint64_t source = at < work->gap_start ? at : at + work->gap_size;
	bool is_hole = bpf_probe_read_user(work->piece + filled, size,
					   (const void *)source);
	bool is_last =
		work->next >= work->end || (is_hole && work->stops_at_hole);

	if (!is_hole)
		work->filled = filled + size;
	if (is_hole || is_last || work->filled >= OP_PIECE_SIZE)
		return !send_piece(walking) || is_last;
	return 0;
}

/** Choose what to leave out of the stack from @from up, and note it in the
 * walk. */
static __always_inline void op_choose_gap(const struct op_walking *walking,
					  const struct task_struct *task,
					  uint64_t from)
{
	struct op_workspace *work = walking->work;
	uint64_t word;

	work->gap_start = work->gap_size = 0;
	if (walking->space && work->walk.end >= OP_KERNEL_WALK_NEEDS_RULE) {
		struct op_large_frame frame = walking->space->large_frame;

		if (frame.size && from < frame.start &&
		    frame.start + frame.size < end_of_stack(task, from) &&
		    !bpf_probe_read_user(&word, sizeof(word),
					 (const void *)frame.slot) &&
		    word == frame.return_address) {
			work->gap_start = frame.start;
			work->gap_size = frame.size;
		}
	}
	work->walk.gap_start = work->gap_start;
	work->walk.gap_size = work->gap_size;
}

/** Send the stack of the current @task from the address @from up. */
static __always_inline void op_hand_over(struct op_walking *walking,
					 const struct task_struct *task,
					 uint64_t from)
{
	struct op_workspace *work = walking->work;
	uint64_t end = end_of_stack(task, from);

	work->stops_at_hole = !end;
	work->next = from;
	work->end = from +
		    (allowed_size(walking, end ? end - from - work->gap_size :
						 OP_GUESSED_STACK) &
		     ~7ULL);
	work->filled = 0;
	work->part.kind = OP_PART_STACK;
	bpf_loop(OP_MAX_HANDED_STACK / OP_PAGE_SIZE + 1, copy_page, walking, 0);
}
#endif
