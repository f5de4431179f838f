#include "trace/record/ftrace.h"

#include <inttypes.h>

#include "libutil/op_cli.h"
#include "libutil/op_time.h"
#include "trace/record/dat_file.h"
#include "trace/record/profiler.h"
#include "trace/record/session.h"

static const int64_t check_interval = 200 * OP_MILLISECOND;

struct recording {
	const struct trace_request *options;
	struct op_watch *watch;
	struct trace_plan plan;
	struct trace_session session;
	struct trace_spools spools;
	struct trace_comms comms;
	struct trace_header header;
	pid_t profiler;
};

/* Writing events would cause more of them, without end. */
static struct op_error *hide_readers(struct recording *recording,
				     const char *file)
{
	op_auto(vector) struct op_buffer list = {};

	if (!trace_fs_has(recording->session.buffer, file))
		return NULL;
	op_for_each (spool, &recording->spools.cpus) {
		char text[16];

		if (spool->tid)
			OP_TRY(op_buffer_append(
				&list, text, sprintf(text, " %d", spool->tid)));
	}
	OP_TRY(op_buffer_append(&list, "", 1));
	return trace_session_step(&recording->session, TRACE_STEP_ADD, file,
				  (char *)list.items);
}

static struct op_error *prepare(struct recording *recording)
{
	const struct trace_request *options = recording->options;
	struct trace_session *session = &recording->session;

	OP_TRY(trace_session_create(&recording->plan, &op_cli_stderr, session));
	OP_TRY(trace_session_fit_fuse(session));
	OP_TRY(trace_spools_open(&recording->spools, session->buffer,
				 options->target.output));
	if (options->profile)
		OP_TRY(trace_profiler_start(&options->target,
					    recording->watch->command.pid,
					    &recording->profiler));
	OP_TRY(trace_spools_follow(&recording->spools));
	if (options->trace_self || trace_target_has_tasks(&options->target) ||
	    !trace_knows_our_pids())
		return NULL;
	if (options->choices.count)
		OP_TRY(hide_readers(recording, "set_event_notrace_pid"));
	return trace_has_tracer(options) ?
		       hide_readers(recording, "set_ftrace_notrace_pid") :
		       NULL;
}

static void wait_for_end(struct recording *recording)
{
	int64_t duration = recording->options->target.duration;
	int64_t now = op_now(CLOCK_MONOTONIC);
	int64_t end = duration ? now + duration : INT64_MAX;

	for (;;) {
		op_watch_wait(recording->watch,
			      OP_MIN(end, now + check_interval));
		now = op_now(CLOCK_MONOTONIC);
		if (recording->watch->is_over || recording->spools.failure ||
		    now >= end)
			return;
		if (now >= recording->comms.due)
			op_error_destroy(trace_comms_update(&recording->comms));
	}
}

static struct op_error *trace(struct recording *recording)
{
	const struct trace_request *options = recording->options;

	OP_TRY(prepare(recording));
	OP_TRY(trace_session_step(&recording->session, TRACE_STEP_SET,
				  "tracing_on", "1"));
	if (options->target.command)
		OP_TRY(op_command_release(&recording->watch->command));
	else if (!options->quiet)
		op_notify(&op_cli_stderr,
			  "tracing; press Ctrl-C or 'kill -INT %d' to stop",
			  getpid());
	wait_for_end(recording);
	op_error_destroy(
		trace_fs_put(recording->session.buffer, "tracing_on", "0"));
	op_error_destroy(trace_comms_update(&recording->comms));
	trace_spools_drain(&recording->spools);
	/* A tracer slows all that follows, even while it writes nothing. */
	if (trace_has_tracer(options))
		op_error_destroy(trace_fs_put(recording->session.buffer,
					      "current_tracer", "nop"));
	return trace_header_make(&recording->spools, &recording->comms,
				 &recording->plan, &recording->header);
}

static void tell_counts(const struct recording *recording)
{
	const struct trace_spools *spools = &recording->spools;
	uint64_t written = 0, lost = 0;

	op_for_each (spool, &spools->cpus) {
		written += spool->stats.read;
		lost += spool->stats.lost;
		if (spool->stats.lost)
			op_notify(&op_cli_stderr,
				  "CPU %td lost %" PRIu64 " events",
				  spool - spools->cpus.items,
				  spool->stats.lost);
	}
	if (lost || !recording->options->quiet)
		op_notify(&op_cli_stderr, "wrote %" PRIu64 " events to %s%s",
			  written, recording->options->target.output,
			  lost ? "; to lose fewer, trace less or raise -b" :
				 "");
}

/* Of two errors, the second is only printed. */
static struct op_error *first_of(struct op_error *first,
				 struct op_error *second)
{
	if (!first)
		return second;
	op_notify_error(&op_cli_stderr, second);
	return first;
}

static struct op_error *record(struct recording *recording)
{
	struct op_error *err = trace(recording);
	struct op_error *of_profile =
		trace_profiler_finish(&recording->profiler);

	if (!err)
		err = trace_file_write(recording->options->target.output,
				       &recording->header, &recording->spools);
	if (!err)
		tell_counts(recording);
	trace_spools_close(&recording->spools);
	err = first_of(err, of_profile);
	return first_of(err, trace_session_remove(&recording->session));
}

struct op_error *trace_ftrace_record(const struct trace_request *options,
				     struct op_watch *watch)
{
	struct recording recording = { .options = options,
				       .watch = watch,
				       .session = TRACE_NO_SESSION };
	char name[TRACE_NAME_SIZE];

	OP_TRY(trace_control_open());
	trace_session_name(name);
	struct op_error *err =
		trace_plan_make(options, name, watch->command.pid, &recording.plan) ?:
			record(&recording);

	trace_plan_clear(&recording.plan);
	op_drop_trace_comms(&recording.comms);
	op_drop_trace_header(&recording.header);
	return err;
}

struct op_error *trace_ftrace_dry_run(const struct trace_request *options)
{
	op_auto(trace_plan) struct trace_plan plan = {};

	OP_TRY(trace_control_open());
	OP_TRY(trace_plan_make(options, "optrace_PID", 0, &plan));
	return trace_plan_show(&plan);
}
