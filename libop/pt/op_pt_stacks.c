#include "libop/pt/op_pt_stacks.h"

/* More ways to leave a run. Each expects to go on at next_address. */
enum {
	EXIT_PAUSE = OP_PT_EXIT_FAR_RETURN + 1,
	EXIT_INTERRUPT,
	EXIT_TO_UNKNOWN,
};

enum {
	/* Code that calls and never returns must not take all memory. */
	MOST_FRAMES = 1 << 20,
	/* So that a jump costs little, however deep the stack. */
	MOST_SEARCHED = 1 << 12,
	SYSCALL_SIZE = 2,
};

static struct op_error *leave(struct op_pt_stacks *stacks,
			      struct op_pt_thread *thread, bool is_cut)
{
	const struct op_pt_call_visitor *visitor = &stacks->visitor;
	struct op_pt_frame *frame = op_pt_innermost(thread);

	if (visitor->leave)
		OP_TRY(visitor->leave(visitor->context, thread, is_cut));
	thread->function = NULL;
	if (--thread->frames.count) {
		frame[-1].in_callees += thread->time - frame->begin;
		thread->function = frame[-1].function;
	}
	return NULL;
}

static struct op_error *leave_down_to(struct op_pt_stacks *stacks,
				      struct op_pt_thread *thread, size_t count)
{
	while (thread->frames.count > count)
		OP_TRY(leave(stacks, thread, false));
	return NULL;
}

static struct op_error *cut_all(struct op_pt_stacks *stacks,
				struct op_pt_thread *thread)
{
	while (thread->frames.count)
		OP_TRY(leave(stacks, thread, true));
	thread->exit = OP_PT_EXIT_NONE;
	thread->is_whole = false;
	return NULL;
}

/* @frame says how it is linked to its caller. Inlining saves copying it. */
OP_INLINE struct op_error *enter(struct op_pt_stacks *stacks,
				 struct op_pt_thread *thread,
				 const struct op_pt_step *run,
				 struct op_pt_frame frame)
{
	const struct op_pt_call_visitor *visitor = &stacks->visitor;
	const struct op_pt_block *block = run->block;

	frame.function = block->function->whole;
	frame.in_kernel = op_pt_in_kernel(run->address);
	frame.is_chosen =
		frame.function->is_chosen || block->function->is_chosen ||
		(thread->frames.count && op_pt_innermost(thread)->is_chosen);
	frame.begin = thread->time;
	frame.is_unwound = false;
	frame.in_callees = 0;
	frame.note = frame.note_flush = 0;
	if (!thread->frames.count)
		thread->is_whole |=
			block->is_entry_point || frame.function->starts_thread;
	else if (frame.function->ends_caller)
		op_pt_innermost(thread)->is_unwound = true;
	OP_TRY(op_vector_push(&thread->frames, frame));
	thread->function = frame.function;
	return visitor->enter ? visitor->enter(visitor->context, thread) : NULL;
}

static struct op_error *enter_unseen(struct op_pt_stacks *stacks,
				     struct op_pt_thread *thread,
				     const struct op_pt_step *run)
{
	bool is_at_start =
		!run->block->function_offset || run->block->is_entry_point;

	return enter(stacks, thread, run,
		     (struct op_pt_frame){ .has_begun_unseen = !is_at_start });
}

static struct op_error *call(struct op_pt_stacks *stacks,
			     struct op_pt_thread *thread,
			     const struct op_pt_step *run,
			     enum op_pt_entry entry)
{
	bool has_ended_block = thread->last_offset == thread->last_block->size;

	if (thread->frames.count == MOST_FRAMES) {
		OP_TRY(cut_all(stacks, thread));
		return enter_unseen(stacks, thread, run);
	}
	return enter(
		stacks, thread, run,
		(struct op_pt_frame){ .return_address = thread->next_address,
				      .site = thread->last_block,
				      .site_offset = thread->last_offset -
						     has_ended_block,
				      .entry = entry });
}

/* How many frames remain after a return to @address; or SIZE_MAX. */
static size_t find_return(const struct op_pt_thread *thread, uint64_t address)
{
	size_t count = thread->frames.count;

	for (size_t i = count; i-- && count - i <= MOST_SEARCHED;) {
		const struct op_pt_frame *frame = &thread->frames.items[i];

		/* A system call that a signal broke off may start again. */
		if (frame->return_address == address ||
		    (frame->entry == OP_PT_INTERRUPTED &&
		     frame->return_address == address + SYSCALL_SIZE))
			return i;
	}
	return SIZE_MAX;
}

/* How many frames end with the innermost of @function; or 0. */
static size_t find_function(const struct op_pt_thread *thread,
			    const struct op_pt_function *function)
{
	size_t count = thread->frames.count;

	for (size_t i = count; i && count - i < MOST_SEARCHED; i--)
		if (thread->frames.items[i - 1].function == function &&
		    !thread->frames.items[i - 1].is_unwound)
			return i;
	return 0;
}

/*
 * A jump into the midst of a caller is a longjmp or an exception. Any other to
 * another function is a tail call, or as good as one.
 */
static struct op_error *jump(struct op_pt_stacks *stacks,
			     struct op_pt_thread *thread,
			     const struct op_pt_step *run)
{
	const struct op_pt_function *function = run->block->function->whole;

	if (!thread->frames.count)
		return enter_unseen(stacks, thread, run);
	if (op_pt_innermost(thread)->function == function &&
	    !op_pt_innermost(thread)->is_unwound)
		return NULL;
	size_t kept = run->block->function_offset ?
			      find_function(thread, function) :
			      0;

	if (kept)
		return leave_down_to(stacks, thread, kept);
	struct op_pt_frame frame = *op_pt_innermost(thread);

	frame.has_begun_unseen =
		run->block->function_offset && thread->exit > OP_PT_EXIT_RETURN;
	OP_TRY(leave(stacks, thread, false));
	return enter(stacks, thread, run, frame);
}

/* One to where no call came from is a retpoline's, or a signal handler's. */
static struct op_error *return_to(struct op_pt_stacks *stacks,
				  struct op_pt_thread *thread,
				  const struct op_pt_step *run)
{
	size_t kept = find_return(thread, run->address);

	if (kept == SIZE_MAX)
		kept = thread->frames.count -
		       (op_pt_innermost(thread)->entry != OP_PT_INTERRUPTED);
	OP_TRY(leave_down_to(stacks, thread, kept));
	return jump(stacks, thread, run);
}

/* After the kernel, or code outside an address filter. */
static struct op_error *resume(struct op_pt_stacks *stacks,
			       struct op_pt_thread *thread,
			       const struct op_pt_step *run)
{
	if (!thread->frames.count || run->address == thread->next_address ||
	    (run->address + SYSCALL_SIZE == thread->next_address &&
	     thread->last_block->exit == OP_PT_EXIT_FAR_CALL))
		return jump(stacks, thread, run);
	size_t kept = find_return(thread, run->address);

	if (kept == SIZE_MAX && !run->block->function_offset)
		return call(stacks, thread, run, OP_PT_INTERRUPTED);
	OP_TRY(leave_down_to(stacks, thread, kept));
	return jump(stacks, thread, run);
}

/* The kernel may send the thread elsewhere than it came from. */
static struct op_error *leave_kernel(struct op_pt_stacks *stacks,
				     struct op_pt_thread *thread)
{
	while (thread->frames.count && op_pt_innermost(thread)->in_kernel) {
		const struct op_pt_frame *frame = op_pt_innermost(thread);

		thread->next_address = frame->return_address;
		thread->last_block = frame->site;
		thread->last_offset = frame->site_offset;
		OP_TRY(leave(stacks, thread, false));
	}
	return NULL;
}

/* Whether longjmp or an exception lands in a call that the trace never showed.
 */
static bool unwinds_all(const struct op_pt_thread *thread,
			const struct op_pt_step *run)
{
	const struct op_pt_frame *frame = op_pt_innermost(thread);
	/* The function that jumps may be a helper without a name. */
	bool unwinds =
		frame->function->unwinds ||
		(thread->frames.count > 1 && frame[-1].function->unwinds);

	return unwinds && run->block->function_offset &&
	       (thread->exit == OP_PT_EXIT_RETURN ||
		(thread->exit == OP_PT_EXIT_JUMP &&
		 !thread->last_block->is_direct)) &&
	       !find_function(thread, run->block->function->whole) &&
	       find_return(thread, run->address) == SIZE_MAX;
}

static struct op_error *arrive(struct op_pt_stacks *stacks,
			       struct op_pt_thread *thread,
			       const struct op_pt_step *run)
{
	bool in_kernel = op_pt_in_kernel(run->address);

	/* Unknown code may have called or returned any number of times. */
	if (thread->frames.count && thread->exit == EXIT_TO_UNKNOWN &&
	    run->address != thread->next_address &&
	    find_return(thread, run->address) == SIZE_MAX)
		OP_TRY(cut_all(stacks, thread));
	thread->time = run->time;
	if (thread->frames.count && !thread->is_whole &&
	    unwinds_all(thread, run))
		OP_TRY(leave_down_to(stacks, thread, 0));
	if (!thread->frames.count)
		return enter_unseen(stacks, thread, run);
	if (!in_kernel && op_pt_innermost(thread)->in_kernel) {
		OP_TRY(leave_kernel(stacks, thread));
		return resume(stacks, thread, run);
	}
	switch (thread->exit) {
	case OP_PT_EXIT_CALL:
		return call(stacks, thread, run, OP_PT_CALLED);
	case OP_PT_EXIT_FAR_CALL:
		return call(stacks, thread, run, OP_PT_INTERRUPTED);
	case EXIT_INTERRUPT:
		/* Only the abort of a transaction stays in user code. */
		return in_kernel ?
			       call(stacks, thread, run, OP_PT_INTERRUPTED) :
			       jump(stacks, thread, run);
	case OP_PT_EXIT_RETURN:
		return return_to(stacks, thread, run);
	case OP_PT_EXIT_FAR_RETURN:
	case EXIT_PAUSE:
	case EXIT_TO_UNKNOWN:
		return resume(stacks, thread, run);
	default:
		return jump(stacks, thread, run);
	}
}

/* A function that returns or jumps out of an address filter has ended. */
static struct op_error *note_pause(struct op_pt_stacks *stacks,
				   struct op_pt_thread *thread,
				   const struct op_pt_step *step)
{
	bool has_left = thread->exit == OP_PT_EXIT_RETURN ||
			thread->exit == OP_PT_EXIT_JUMP;

	if (thread->exit == EXIT_TO_UNKNOWN)
		return NULL;
	thread->time = step->time;
	thread->exit = EXIT_PAUSE;
	if (!has_left || !thread->frames.count)
		return NULL;
	const struct op_pt_frame *frame = op_pt_innermost(thread);

	thread->next_address = frame->return_address;
	thread->last_block = frame->site;
	thread->last_offset = frame->site_offset;
	return leave(stacks, thread, false);
}

/* It may come between a branch and the first instruction at its target. */
static struct op_error *note_interrupt(struct op_pt_stacks *stacks,
				       struct op_pt_thread *thread,
				       const struct op_pt_step *step)
{
	if (step->block && step->block->count) {
		OP_TRY(arrive(stacks, thread, step));
		thread->last_block = step->block;
		thread->last_offset = 0;
	}
	thread->exit = EXIT_INTERRUPT;
	thread->next_address = step->address;
	return NULL;
}

/* Unknown code in the kernel leaves a thread's own calls as they were. */
static struct op_error *note_gap(struct op_pt_stacks *stacks,
				 struct op_pt_thread *thread,
				 const struct op_pt_step *gap)
{
	if (gap->count != OP_PT_GAP_NO_CODE || !thread->frames.count)
		return cut_all(stacks, thread);
	bool is_kernel_unknown = op_pt_in_kernel(gap->address) &&
				 !op_pt_innermost(thread)->in_kernel &&
				 thread->exit != EXIT_TO_UNKNOWN;

	thread->time = gap->time;
	thread->exit = is_kernel_unknown ? EXIT_PAUSE : EXIT_TO_UNKNOWN;
	return NULL;
}

struct op_error *op_pt_stacks_change(struct op_pt_stacks *stacks,
				     struct op_pt_thread *thread,
				     const struct op_pt_step *step)
{
	switch (step->kind) {
	case OP_PT_RUN:
		return arrive(stacks, thread, step);
	case OP_PT_END:
		return note_pause(stacks, thread, step);
	case OP_PT_INTERRUPT:
		return note_interrupt(stacks, thread, step);
	case OP_PT_GAP:
		return note_gap(stacks, thread, step);
	default:
		return NULL;
	}
}

struct op_error *op_pt_stacks_thread(struct op_pt_stacks *stacks,
				     const struct op_pt_task *task,
				     struct op_pt_thread **ret)
{
	bool is_shared = !task->tid || task->tid == OP_NONE;
	const typeof((*ret)->key) key = { task->tid,
					  is_shared ? task->buffer : 0 };

	*ret = op_table_find(&stacks->threads, &key);
	if (!*ret) {
		OP_TRY(op_vector_push(&stacks->threads,
				      (struct op_pt_thread){ .key = key }));
		*ret = &stacks->threads.items[stacks->threads.count - 1];
	}
	if ((*ret)->task.serial != task->serial)
		OP_TRY(cut_all(stacks, *ret));
	(*ret)->task = *task;
	return NULL;
}

struct op_error *op_pt_stacks_finish(struct op_pt_stacks *stacks)
{
	op_for_each (thread, &stacks->threads)
		OP_TRY(cut_all(stacks, thread));
	return NULL;
}

void op_pt_stacks_clear(struct op_pt_stacks *stacks)
{
	op_for_each (thread, &stacks->threads)
		op_vector_clear(&thread->frames);
	op_table_clear(&stacks->threads);
}
