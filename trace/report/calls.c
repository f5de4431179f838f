#include "trace/report/calls.h"

#include "libutil/op_time.h"

static struct op_error *find_stack(struct trace_calls *calls,
				   const struct trace_call *call,
				   struct trace_call_stack **ret)
{
	typeof((*ret)->key) key = { call->tid, call->tid ? 0 : call->cpu };
	uint32_t position;

	*ret = op_table_find(&calls->stacks, &key);
	if (*ret)
		return NULL;
	struct trace_call_stack stack = { .key = key };

	snprintf(stack.comm, sizeof(stack.comm), "%s", call->comm);
	OP_TRY(op_table_intern(&calls->stacks, &stack, &position));
	*ret = &calls->stacks.items[position];
	return NULL;
}

static struct trace_frame *top_of(const struct trace_call_stack *stack)
{
	size_t count = stack->frames.count;

	return count ? &stack->frames.items[count - 1] : NULL;
}

static void credit_caller(struct trace_call_stack *stack,
			  const struct trace_call *call, int64_t time)
{
	struct trace_frame *caller = top_of(stack);

	if (caller) {
		caller->in_callees = op_time_after(caller->in_callees, time);
		return;
	}
	if (stack->orphan_depth + 1 != call->depth)
		stack->in_orphans = 0;
	stack->orphan_depth = call->depth - 1;
	stack->in_orphans = op_time_after(stack->in_orphans, time);
}

/* @call is no longer on the stack. */
static struct op_error *finish(struct trace_calls *calls,
			       struct trace_call_stack *stack,
			       struct trace_call *call, int64_t in_callees)
{
	const struct trace_visitor *visitor = calls->visitor;

	call->self = call->duration - OP_MIN(in_callees, call->duration);
	op_for_each (frame, &stack->frames)
		call->recursive |= frame->name == call->name;
	/* An interrupt may fall between an entry and the start of its timing.
	 */
	credit_caller(stack, call, OP_MAX(call->duration, in_callees));
	return visitor->leave ? visitor->leave(visitor->context, call) : NULL;
}

static struct op_error *cut_from(struct trace_calls *calls,
				 struct trace_call_stack *stack, uint64_t depth)
{
	for (struct trace_frame *top;
	     (top = top_of(stack)) && top->depth >= depth;) {
		int64_t end = OP_MAX(stack->last_time, top->begin);
		struct trace_call call = {
			.name = top->name,
			.begin = top->begin,
			.cpu = stack->cpu,
			.tid = stack->key.tid,
			.comm = stack->comm,
			.depth = top->depth,
			.end = end,
			.duration = end - top->begin,
			.cut = true,
		};

		stack->frames.count--;
		OP_TRY(finish(calls, stack, &call, top->in_callees));
	}
	return NULL;
}

/* An interrupt that comes while an entry is recorded gets that entry's depth.
 */
static bool may_interrupt(const struct trace_call_stack *stack, uint32_t depth)
{
	const struct trace_frame *top = top_of(stack);

	return top && top->depth == depth &&
	       (stack->frames.count == 1 || top[-1].depth != depth);
}

struct op_error *trace_calls_enter(struct trace_calls *calls,
				   const struct trace_call *call)
{
	const struct trace_visitor *visitor = calls->visitor;
	struct trace_call_stack *stack;

	OP_TRY(find_stack(calls, call, &stack));
	if (!may_interrupt(stack, call->depth))
		OP_TRY(cut_from(calls, stack, call->depth));
	stack->cpu = call->cpu;
	stack->last_time = call->begin;
	OP_TRY(op_vector_push(&stack->frames,
			      (struct trace_frame){ call->name, call->begin, 0,
						    call->depth }));
	return visitor->enter ? visitor->enter(visitor->context, call) : NULL;
}

struct op_error *trace_calls_leave(struct trace_calls *calls,
				   const struct trace_call *call)
{
	struct trace_call whole = *call;
	struct trace_call_stack *stack;

	OP_TRY(find_stack(calls, call, &stack));
	OP_TRY(cut_from(calls, stack, call->depth + 1ULL));
	const struct trace_frame *top = top_of(stack);

	whole.entry_unseen =
		!top || top->depth != call->depth || top->name != call->name;
	if (whole.entry_unseen)
		OP_TRY(cut_from(calls, stack, call->depth));
	stack->cpu = call->cpu;
	stack->last_time = call->end;
	if (whole.entry_unseen) {
		bool adopts = !top && stack->orphan_depth == call->depth;

		whole.begin = OP_MAX(call->end - call->duration, 0);
		return finish(calls, stack, &whole,
			      adopts ? stack->in_orphans : 0);
	}
	whole.begin = top->begin;
	stack->frames.count--;
	return finish(calls, stack, &whole, top->in_callees);
}

struct op_error *trace_calls_cut(struct trace_calls *calls, uint32_t cpu)
{
	op_for_each (stack, &calls->stacks)
		if (cpu == OP_NONE || stack->cpu == cpu) {
			OP_TRY(cut_from(calls, stack, 0));
			stack->in_orphans = 0;
		}
	return NULL;
}

void trace_calls_clear(struct trace_calls *calls)
{
	op_for_each (stack, &calls->stacks)
		op_vector_clear(&stack->frames);
	op_table_clear(&calls->stacks);
}
