#include "trace/pt/source.h"

#include "libop/pt/op_pt_stacks.h"
#include "libutil/op_time.h"

struct walk {
	const struct pt_source *from;
	struct trace_visitor sifted;
	struct op_pt_stacks stacks;
	struct trace_loss *losses; /* for each buffer; with a reason if open */
};

static void op_drop_walk(struct walk *walk)
{
	op_pt_stacks_clear(&walk->stacks);
	free(walk->losses);
}

static bool is_shown(const struct walk *walk, const struct op_pt_frame *frame)
{
	return frame->is_chosen || !walk->from->chooses_functions;
}

static struct trace_call call_of(const struct op_pt_thread *thread)
{
	const struct op_pt_frame *frame = op_pt_innermost(thread);

	return (struct trace_call){
		.name = frame->function->name,
		.begin = frame->begin,
		.cpu = thread->task.cpu == OP_NONE ? 0 : thread->task.cpu,
		.tid = (int32_t)thread->task.tid,
		.comm = thread->task.comm,
		.depth = frame->note,
	};
}

/* A frame's note is its depth among those that are shown. */
static struct op_error *enter(void *context, const struct op_pt_thread *thread)
{
	struct op_pt_frame *frame = op_pt_innermost(thread);
	const struct walk *walk = context;

	frame->note = thread->frames.count > 1 && is_shown(walk, frame - 1) ?
			      frame[-1].note + 1 :
			      0;
	if (!is_shown(walk, frame) || frame->has_begun_unseen)
		return NULL;
	const struct trace_call call = call_of(thread);

	return walk->sifted.enter(walk->sifted.context, &call);
}

static struct op_error *leave(void *context, const struct op_pt_thread *thread,
			      bool is_cut)
{
	const struct op_pt_frame *frame = op_pt_innermost(thread);
	const struct walk *walk = context;

	if (!is_shown(walk, frame))
		return NULL;
	struct trace_call call = call_of(thread);

	call.end = OP_MAX(thread->time, call.begin);
	call.duration = call.end - call.begin;
	call.self = OP_MAX(call.duration - frame->in_callees, 0);
	call.cut = is_cut;
	call.entry_unseen = frame->has_begun_unseen;
	for (const struct op_pt_frame *outer = frame - call.depth;
	     walk->from->wants_recursion && outer < frame && !call.recursive;
	     outer++)
		call.recursive = outer->function == frame->function;
	return walk->sifted.leave(walk->sifted.context, &call);
}

static struct op_error *end_loss(struct walk *walk, struct trace_loss *open,
				 int64_t time)
{
	struct trace_loss loss = *open;

	open->reason = NULL;
	loss.end = OP_MAX(time, loss.begin);
	return walk->sifted.loss(walk->sifted.context, &loss);
}

static void begin_loss(struct walk *walk, const struct op_pt_task *task,
		       const struct op_pt_step *gap)
{
	const struct pt_source *from = walk->from;

	if (gap->count == OP_PT_GAP_NO_CODE &&
	    !trace_choice_has_task(from->choice, (int32_t)task->tid,
				   task->comm))
		return;
	walk->losses[task->buffer] = (struct trace_loss){
		.begin = OP_MAX(gap->time, from->source.start),
		.cpu = task->cpu == OP_NONE ? 0 : task->cpu,
		.instance = "",
		.reason = op_pt_gap_reason(gap),
		.comm = task->comm,
		.tid = (int32_t)task->tid,
	};
}

static struct op_error *take_steps(void *context, const struct op_pt_task *task,
				   const struct op_pt_step *steps, size_t count)
{
	struct walk *walk = context;
	struct trace_loss *loss = &walk->losses[task->buffer];
	struct op_pt_thread *thread;

	OP_TRY(op_pt_stacks_thread(&walk->stacks, task, &thread));
	for (const struct op_pt_step *step = steps; step < steps + count;
	     step++) {
		if (loss->reason)
			OP_TRY(end_loss(walk, loss, step->time));
		OP_TRY(op_pt_stacks_step(&walk->stacks, thread, step));
		if (step->kind == OP_PT_GAP)
			begin_loss(walk, task, step);
	}
	return NULL;
}

static struct op_error *walk_trace(struct trace_source *source,
				   const struct trace_visitor *visitor)
{
	const struct pt_source *from = (struct pt_source *)source;
	size_t buffers = op_pt_facts(from->trace)->buffer_count;
	struct trace_sieve sieve = { from->choice, visitor };
	op_auto(walk) struct walk walk = {
		.from = from,
		.sifted = trace_sieve_visitor(&sieve),
		.stacks.visitor = { enter, leave, &walk },
		.losses = calloc(buffers, sizeof(struct trace_loss)),
	};

	if (!walk.losses)
		return op_error_nomem();
	if (!visitor->enter && !visitor->leave && !visitor->loss)
		return NULL;
	OP_TRY(op_pt_walk(from->trace,
			  &(struct op_pt_visitor){ take_steps, &walk, INT64_MIN,
						   INT64_MAX }));
	for (size_t i = 0; i < buffers; i++)
		if (walk.losses[i].reason)
			OP_TRY(end_loss(&walk, &walk.losses[i], 0));
	return op_pt_stacks_finish(&walk.stacks);
}

static struct op_error *note_end(void *context, const struct op_pt_task *task,
				 const struct op_pt_step *steps, size_t count)
{
	(void)task;
	*(int64_t *)context = op_time_after(steps[count - 1].time, 1);
	return NULL;
}

static struct op_error *find_end(struct trace_source *source, int64_t *ret)
{
	return op_pt_walk(
		((struct pt_source *)source)->trace,
		&(struct op_pt_visitor){ note_end, ret, INT64_MIN, INT64_MAX });
}

struct op_error *pt_source_describe(struct pt_source *source, const char *path)
{
	const struct op_pt_facts *facts = op_pt_facts(source->trace);

	source->source = (struct trace_source){
		.path = path,
		.clock = "perf",
		.uname = "",
		.in_nanoseconds = true,
		.lacks_times = !facts->has_times,
		.lacks_cpus = !facts->cpu_count,
		.cpu_count = facts->cpu_count ?: 1,
		.fd = op_perf_data_fd(facts->data),
		.walk = walk_trace,
		.find_end = find_end,
	};
	return op_pt_start(source->trace, &source->source.start);
}
