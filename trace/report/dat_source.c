#include "trace/report/dat_source.h"

#include "libutil/op_time.h"
#include "trace/report/calls.h"
#include "trace/report/filter.h"
#include "trace/report/sched.h"

/* The kernel follows no deeper than 50; more is damage. */
enum {
	DEEPEST = 1024
};

struct walk {
	struct trace_dat_source *from;
	struct trace_stream *stream;
	const struct trace_visitor *visitor;
	struct trace_visitor sifted;
	struct trace_role *roles;
	struct trace_sched *sched; /* if wanted */
	struct trace_calls calls; /* it has a visitor if wanted */
};

static void op_drop_walk(struct walk *walk)
{
	free(walk->roles);
	trace_sched_destroy(walk->sched);
	trace_calls_clear(&walk->calls);
}

static struct op_error *follow_call(struct walk *walk,
				    const struct trace_role *role,
				    const struct trace_event *event)
{
	struct trace_call call = {
		.name = trace_function_name(
			&walk->stream->symbols,
			trace_field_bits(role->func, event)),
		.begin = event->time,
		.cpu = event->cpu,
		.tid = event->tid,
		.comm = event->comm,
		.depth = trace_field_bits(role->depth, event),
	};

	if (call.depth > DEEPEST)
		return NULL;
	if (role->kind == TRACE_ROLE_ENTRY)
		return trace_calls_enter(&walk->calls, &call);
	call.end = event->time;
	call.duration = trace_exit_duration(role, event);
	return trace_calls_leave(&walk->calls, &call);
}

static bool names_task(struct walk *walk, const struct trace_event *event,
		       const struct trace_field *tid_field,
		       const struct trace_field *comm_field)
{
	struct trace_bytes text = trace_field_text(comm_field, event);
	char comm[32] = "";

	memcpy(comm, text.data, OP_MIN(text.size, sizeof(comm) - 1));
	return trace_choice_has_task(
		walk->from->choice, (int32_t)trace_field_bits(tid_field, event),
		comm);
}

/* Waking a task and switching to it are others' events, but are about it. */
static bool concerns_task(struct walk *walk, const struct trace_role *role,
			  const struct trace_event *event)
{
	if (trace_choice_has_task(walk->from->choice, event->tid, event->comm))
		return true;
	if (role->kind == TRACE_ROLE_SWITCH)
		return names_task(walk, event, role->next_pid,
				  role->next_comm) ||
		       names_task(walk, event, role->prev_pid, role->prev_comm);
	return (role->kind == TRACE_ROLE_WAKING ||
		role->kind == TRACE_ROLE_WAKEUP) &&
	       names_task(walk, event, role->pid, role->comm);
}

static bool is_chosen(struct walk *walk, const struct trace_role *role,
		      const struct trace_event *event)
{
	const struct trace_dat_source *from = walk->from;

	return trace_choice_has_moment(from->choice, event->cpu, event->time) &&
	       concerns_task(walk, role, event) &&
	       (!from->filter || trace_filter_passes(from->filter, event));
}

static struct op_error *visit_event(struct walk *walk,
				    const struct trace_event *event)
{
	const struct trace_role *role = trace_role_of(walk->roles, event->type);

	if (walk->sched)
		OP_TRY(trace_sched_event(walk->sched, role, event));
	if (walk->calls.visitor &&
	    (role->kind == TRACE_ROLE_ENTRY || role->kind == TRACE_ROLE_EXIT))
		OP_TRY(follow_call(walk, role, event));
	if (!walk->visitor->event)
		return NULL;
	if (!is_chosen(walk, role, event)) {
		walk->from->refused_event = true;
		return NULL;
	}
	walk->from->passed_event = true;
	return walk->visitor->event(walk->visitor->context, event);
}

static struct op_error *visit_loss(struct walk *walk,
				   const struct trace_loss *loss)
{
	if (walk->sched)
		OP_TRY(trace_sched_cut(walk->sched, loss->cpu));
	OP_TRY(trace_calls_cut(&walk->calls, loss->cpu));
	return walk->sifted.loss(walk->sifted.context, loss);
}

static struct op_error *visit_all(struct walk *walk)
{
	const struct trace_event *event;
	const struct trace_loss *loss;

	OP_TRY(trace_stream_rewind(walk->stream));
	do {
		OP_TRY(trace_stream_next(walk->stream, &event, &loss));
		if (loss)
			OP_TRY(visit_loss(walk, loss));
		if (event)
			OP_TRY(visit_event(walk, event));
	} while (event || loss);
	if (walk->sched)
		OP_TRY(trace_sched_finish(walk->sched));
	return trace_calls_cut(&walk->calls, OP_NONE);
}

static struct op_error *walk_file(struct trace_source *source,
				  const struct trace_visitor *visitor)
{
	struct trace_dat_source *from = (struct trace_dat_source *)source;
	struct trace_sieve sieve = { from->choice, visitor };
	op_auto(walk) struct walk walk = {
		.from = from,
		.stream = source->stream,
		.visitor = visitor,
		.sifted = trace_sieve_visitor(&sieve),
		.roles = calloc(source->stream->types.entries.count + 1,
				sizeof(struct trace_role)),
	};

	if (!walk.roles)
		return op_error_nomem();
	if (visitor->run || visitor->wakeup)
		OP_TRY(trace_sched_create(walk.stream, &walk.sifted,
					  &walk.sched));
	if (visitor->enter || visitor->leave)
		walk.calls.visitor = &walk.sifted;
	return visit_all(&walk);
}

static struct op_error *find_end(struct trace_source *source, int64_t *ret)
{
	const struct trace_event *event;
	const struct trace_loss *loss;

	do {
		OP_TRY(trace_stream_next(source->stream, &event, &loss));
		if (event)
			*ret = OP_MAX(*ret, op_time_after(event->time, 1));
	} while (event || loss);
	return NULL;
}

static bool counts_nanoseconds(const struct dat_file *file)
{
	static const char *const counters[] = { "counter", "uptime", "x86-tsc",
						"ppc-tb" };

	for (size_t i = 0; i < OP_COUNT_OF(counters); i++)
		if (!strcmp(file->clock, counters[i]))
			return file->tsc_multiplier;
	return true;
}

struct trace_dat_source trace_dat_source(const char *path,
					 struct trace_stream *stream,
					 const struct trace_choice *choice,
					 struct trace_filter *filter)
{
	struct trace_source source = {
		.path = path,
		.clock = stream->file.clock,
		.uname = stream->file.uname,
		.in_nanoseconds = counts_nanoseconds(&stream->file),
		.cpu_count = stream->file.cpu_count,
		.start = stream->start,
		.stream = stream,
		.fd = stream->file.fd,
		.walk = walk_file,
		.find_end = find_end,
	};

	return (struct trace_dat_source){ .source = source,
					  .choice = choice,
					  .filter = filter };
}
