/*
 * op_pt_stacks.h: each thread's calls under way, as they follow from its steps.
 * The innermost is always the function that runs: a jump to another, as in a
 * tail call, takes its place. No locking.
 */
#ifndef OP_PT_STACKS_H
#define OP_PT_STACKS_H
#include "libop/pt/op_pt.h"

enum op_pt_entry {
	OP_PT_UNSEEN, /* it was running when the trace began or resumed */
	OP_PT_CALLED,
	OP_PT_INTERRUPTED, /* by a system call, an interrupt or a signal */
};

struct op_pt_frame {
	const struct op_pt_function *function;
	uint64_t return_address; /* or 0 */
	/* The caller's place: the last byte of its call, or where it stopped.
	 */
	struct op_pt_block *site; /* NULL for the outermost */
	uint32_t site_offset;
	uint8_t entry; /* of enum op_pt_entry */
	bool has_begun_unseen;
	bool in_kernel;
	bool is_unwound; /* it has passed an exception on */
	bool is_chosen; /* its function is, or one further out */
	int64_t begin, in_callees;
	uint32_t note, note_flush; /* the user's; both start as 0 */
};

struct op_pt_thread {
	struct {
		uint32_t tid;
		uint32_t buffer; /* 0 unless the tid is 0 or unknown */
	} key;
	struct op_pt_task task; /* as it was last seen */
	OP_VECTOR(struct op_pt_frame) frames; /* outermost first */
	bool is_whole; /* no caller lies beyond them */
	int64_t time; /* of its last step */

	/* How it left its last run, and the address after that. */
	uint8_t exit; /* of enum op_pt_exit, or one of op_pt_stacks.c */
	uint64_t next_address;
	struct op_pt_block *last_block;
	uint32_t last_offset;
	const struct op_pt_function *function; /* of the innermost frame */
};

/** The frame is the innermost of @thread. */
struct op_pt_call_visitor {
	struct op_error *(*enter)(void *context,
				  const struct op_pt_thread *thread);
	/** It ends at the thread's time. With @is_cut it may have gone on. */
	struct op_error *(*leave)(void *context,
				  const struct op_pt_thread *thread,
				  bool is_cut);
	void *context;
};

/** Zeroed but for visitor, whose functions may be NULL. */
struct op_pt_stacks {
	struct op_pt_call_visitor visitor;
	OP_TABLE(struct op_pt_thread) threads;
};

/** @ret is valid until the next call. */
struct op_error *op_pt_stacks_thread(struct op_pt_stacks *stacks,
				     const struct op_pt_task *task,
				     struct op_pt_thread **ret);
/** Cut the calls that are still under way. */
struct op_error *op_pt_stacks_finish(struct op_pt_stacks *stacks);
void op_pt_stacks_clear(struct op_pt_stacks *stacks);

/* The rare half of op_pt_stacks_step(). */
struct op_error *op_pt_stacks_change(struct op_pt_stacks *stacks,
				     struct op_pt_thread *thread,
				     const struct op_pt_step *step);

/** After a run, the frames of @thread are those that it ran under. */
static inline struct op_error *op_pt_stacks_step(struct op_pt_stacks *stacks,
						 struct op_pt_thread *thread,
						 const struct op_pt_step *step)
{
	if (step->kind != OP_PT_RUN)
		return op_pt_stacks_change(stacks, thread, step);
	if (thread->exit > OP_PT_EXIT_JUMP ||
	    thread->function != step->block->function)
		OP_TRY(op_pt_stacks_change(stacks, thread, step));
	thread->time = step->time;
	thread->exit = op_pt_run_exit(step);
	thread->last_block = step->block;
	thread->last_offset = step->block->starts[step->count];
	thread->next_address = step->address + thread->last_offset;
	return NULL;
}

/** There is one after a run. */
static inline struct op_pt_frame *
op_pt_innermost(const struct op_pt_thread *thread)
{
	return &thread->frames.items[thread->frames.count - 1];
}
#endif
