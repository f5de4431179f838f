/* op_hand_over.bpf.h: copy the part of a stack that could not be walked. */
#ifndef OP_HAND_OVER_BPF_H
#define OP_HAND_OVER_BPF_H
#include "libop/unwind/bpf/op_maps.bpf.h"

enum {
	/* Of a stack whose end is unknown, and when the credit has run out. */
	OP_GUESSED_STACK = 64 << 10,
	/* What lies above a large frame, which is what makes most stacks large.
	 */
	OP_OUTERMOST_STACK = 64 << 10,
	OP_BOTH_ENDS = OP_GUESSED_STACK + OP_OUTERMOST_STACK,
	/* The kernel maps nothing else this close to the first stack. */
	OP_FIRST_STACK_ROOM = 128 << 20,
	OP_THREAD_STACK_ROOM = 64 << 20,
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

static __always_inline struct op_known_root *
root_of(struct op_workspace *work, const struct task_struct *task)
{
	return &work->roots[(uint32_t)task->pid % OP_KNOWN_ROOTS];
}

static __always_inline uint64_t thread_of(const struct op_workspace *work,
					  const struct task_struct *task)
{
	return work->walk.space.program + task->pid;
}

/** After a whole walk of the current @task, which ended at @sp. */
static __always_inline void op_note_root(struct op_workspace *work,
					 const struct task_struct *task,
					 uint64_t sp)
{
	struct op_known_root *root = root_of(work, task);

	/* A coroutine's own stack may lie within the thread's. */
	if (root->thread != thread_of(work, task) || root->sp < sp)
		*root = (struct op_known_root){ thread_of(work, task), sp };
}

/* Between a thread's first frame and its variables' start lie more of them. */
static __always_inline bool end_at_root(const struct op_walking *walking,
					const struct task_struct *task)
{
	struct op_workspace *work = walking->work;
	const struct op_known_root *root = root_of(work, task);

	if (task->pid == task->tgid || root->thread != thread_of(work, task) ||
	    root->sp <= work->next || root->sp >= work->end ||
	    !walking->space || walking->space->has_false_roots)
		return false;
	work->end = root->sp;
	return true;
}

/*
 * Large copies must not slow the task much, so they earn a byte a nanosecond.
 * And they must leave the collector time to teach what ends them.
 */
static __always_inline uint64_t allowed_size(const struct op_walking *walking,
					     uint64_t wanted)
{
	struct op_workspace *work = walking->work;
	const struct op_walker_cpu *cpu = walking->cpu;
	uint64_t now = bpf_ktime_get_ns(), most = cpu->ring_size / 2;

	if (wanted <= OP_BOTH_ENDS)
		return wanted;
	work->credit = op_least(work->credit + now - work->credited, most);
	work->credited = now;
	wanted = op_least(
		op_least(wanted, OP_MAX_HANDED_STACK + OP_OUTERMOST_STACK),
		most);
	if (wanted > work->credit ||
	    (int64_t)(cpu->sent - cpu->most_before_large) > 0)
		return OP_BOTH_ENDS;
	work->credit -= wanted;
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

	if ((int64_t)(walking->cpu->most_sent - walking->cpu->sent) <= 0)
		return 1;
	if (size > work->end - at)
		size = work->end - at;
	op_keep_in_register(size);
	if (size > OP_PAGE_SIZE)
		return 1;
	if (!filled)
		work->part.address = at;
	bool is_before_gap = at + size == work->gap_start;

	work->next = is_before_gap ? work->gap_end : at + size;
	bool is_hole = bpf_probe_read_user(work->piece + filled, size,
					   (const void *)at);
	bool is_last =
		work->next >= work->end || (is_hole && work->stops_at_hole);

	if (!is_hole)
		work->filled = filled + size;
	if (is_hole || is_last || is_before_gap ||
	    work->filled >= OP_PIECE_SIZE)
		return !send_piece(walking) || is_last;
	return 0;
}

/* Not static, so that the verifier goes through it once. */
int op_try_large_frame(struct op_workspace *work,
		       const struct op_large_frame *taught);

__noinline int op_try_large_frame(struct op_workspace *work,
				  const struct op_large_frame *taught)
{
	uint64_t word;

	if (!work || !taught)
		return false;
	struct op_large_frame frame = *taught;

	if (frame.size <= work->gap_end - work->gap_start ||
	    frame.start <= work->next ||
	    frame.start + frame.size >= work->end ||
	    bpf_probe_read_user(&word, sizeof(word),
				(const void *)frame.slot) ||
	    word != frame.return_address)
		return false;
	work->walk.skipped_frame = work->gap_start = frame.start;
	work->gap_end = frame.start + frame.size;
	return true;
}

/* Copy @size bytes from the innermost frame on, and the outermost ones. */
static __always_inline void skip_middle(struct op_workspace *work,
					uint64_t size)
{
	uint64_t start = (work->next + size) & -(uint64_t)OP_PAGE_SIZE;
	uint64_t end =
		(work->end - OP_OUTERMOST_STACK) & -(uint64_t)OP_PAGE_SIZE;

	if (start < end) {
		work->gap_start = start;
		work->gap_end = end;
	}
}

/** Choose what to copy of the current @task's stack, from @from up. */
static __always_inline void op_plan_hand_over(const struct op_walking *walking,
					      const struct task_struct *task,
					      uint64_t from)
{
	struct op_workspace *work = walking->work;

	work->next = from;
	work->end = end_of_stack(task, from);
	work->walk.ends_at_root = end_at_root(walking, task);
	work->gap_start = work->gap_end = work->filled = 0;
	work->stops_at_hole = !work->end;
	for (int i = 0; walking->space && i < OP_LARGE_FRAMES; i++)
		op_try_large_frame(work, &walking->space->large_frames[i]);
	if (!work->end)
		work->end = from + OP_GUESSED_STACK;
	work->end &= ~7ULL;
	uint64_t gap = work->gap_end - work->gap_start;
	uint64_t wanted = work->end - from - gap;
	uint64_t allowed = allowed_size(walking, wanted) & ~7ULL;

	if (allowed == wanted)
		return;
	work->walk.ends_at_root = false;
	if (!gap)
		skip_middle(work, allowed - OP_OUTERMOST_STACK);
	else if (from + allowed < work->gap_start)
		work->end = from + allowed;
	else
		work->end = from + allowed + gap;
}

/** Send what was chosen. The pieces take the walk's place in the workspace. */
static __always_inline void op_hand_over(struct op_walking *walking)
{
	walking->work->part.kind = OP_PART_STACK;
	bpf_loop((OP_MAX_HANDED_STACK + OP_OUTERMOST_STACK) / OP_PAGE_SIZE + 3,
		 copy_page, walking, 0);
}
#endif
