#include "trace/record/pt/record.h"

#include <inttypes.h>

#include "libop/perf/op_perf_data_stream.h"
#include "libutil/op_cli.h"
#include "libutil/op_time.h"
#include "trace/record/pt/header.h"
#include "trace/record/pt/side_band.h"

/* The kernel wakes us for a ring that fills; this only bounds the delay. */
static const int64_t longest_rest = 200 * OP_MILLISECOND;

struct recording {
	const struct trace_request *request;
	struct op_watch *watch;
	struct pt_plan plan;
	struct pt_events events;
	struct pt_file file;
	struct pt_header header;
	struct pt_side_band side_band;
	/* One for each CPU, then those of the watch. */
	OP_VECTOR(struct pollfd) polled;
	uint64_t trace_bytes;
};

bool trace_pt_is_wanted(const struct trace_request *request)
{
	op_for_each (choice, &request->choices)
		if (choice->kind == TRACE_CHOICE_EVENTS &&
		    pt_is_named(choice->text))
			return true;
	return false;
}

static struct op_error *save_piece(struct recording *recording,
				   const struct pt_cpu *cpu,
				   const struct op_aux_piece *piece)
{
	if (!piece->size)
		return NULL;
	OP_TRY(pt_file_add_piece(&recording->file, piece,
				 cpu - recording->events.cpus.items,
				 cpu->number));
	recording->trace_bytes += piece->size;
	return NULL;
}

/* A ring that was full has disabled its event, not always with a record. */
static struct op_error *empty_trace(struct recording *recording,
				    struct pt_cpu *cpu, bool goes_on)
{
	struct op_aux_piece piece = op_aux_ring_peek(&cpu->aux);

	if (!piece.size)
		return NULL;
	OP_TRY(save_piece(recording, cpu, &piece));
	op_aux_ring_release(&cpu->aux, &piece);
	if (goes_on)
		pt_cpu_set_tracing(cpu, true);
	return NULL;
}

/* Readers sort the records of two such rounds at a time. */
static struct op_error *empty_rings(struct recording *recording, bool goes_on)
{
	struct pt_file *file = &recording->file;
	uint64_t before = pt_file_position(file);

	op_for_each (cpu, &recording->events.cpus) {
		if (cpu->ring.control)
			OP_TRY(pt_side_band_copy(&recording->side_band,
						 &cpu->ring));
		if (cpu->aux.data && !recording->request->snapshot)
			OP_TRY(empty_trace(recording, cpu, goes_on));
	}
	if (pt_file_position(file) > before)
		pt_end_record(
			&file->out,
			pt_begin_record(&file->out, OP_PERF_FINISHED_ROUND, 0));
	return pt_file_flush(file);
}

static void set_tracing(const struct recording *recording, bool on)
{
	op_for_each (cpu, &recording->events.cpus)
		pt_cpu_set_tracing(cpu, on);
}

/* All CPUs stop together, and only for as long as copying takes. */
static struct op_error *take_snapshot(struct recording *recording, bool goes_on)
{
	const typeof(recording->events.cpus) *cpus = &recording->events.cpus;
	op_auto(free) struct op_aux_piece *pieces =
		calloc(cpus->count, sizeof(*pieces));

	if (!pieces)
		return op_error_nomem();
	set_tracing(recording, false);
	for (size_t i = 0; i < cpus->count; i++)
		if (cpus->items[i].aux.data)
			OP_TRY(op_aux_ring_snapshot(&cpus->items[i].aux,
						    &pieces[i]));
	set_tracing(recording, goes_on);
	OP_TRY(empty_rings(recording, goes_on));
	for (size_t i = 0; i < cpus->count; i++)
		OP_TRY(save_piece(recording, &cpus->items[i], &pieces[i]));
	return NULL;
}

static struct op_error *list_descriptors(struct recording *recording)
{
	typeof(recording->polled) *polled = &recording->polled;
	struct pollfd next = { .events = POLLIN };

	polled->count = 0;
	/* Any source tells of its ring, while it has a task. */
	op_for_each (cpu, &recording->events.cpus) {
		next.fd = cpu->ended_sources < cpu->sources.count ?
				  cpu->sources.items[cpu->ended_sources].fd :
				  -1;
		OP_TRY(op_vector_push(polled, next));
	}
	op_for_each (watched, &recording->watch->fds) {
		next.fd = watched->fd;
		OP_TRY(op_vector_push(polled, next));
	}
	return NULL;
}

static struct op_error *answer_signal(struct recording *recording)
{
	recording->watch->has_usr2 = false;
	OP_TRY(take_snapshot(recording, true));
	if (!recording->request->quiet)
		op_notify(&op_cli_stderr, "took a snapshot");
	return NULL;
}

static struct op_error *serve(struct recording *recording, int64_t rest)
{
	OP_TRY(list_descriptors(recording));
	const struct pollfd *news = recording->polled.items;
	const struct pollfd *end = news + recording->polled.count;
	bool concerns_watch = false;

	poll(recording->polled.items, recording->polled.count,
	     (int)((rest + OP_MILLISECOND - 1) / OP_MILLISECOND));
	op_for_each (cpu, &recording->events.cpus)
		cpu->ended_sources += !!(news++->revents & (POLLHUP | POLLERR));
	while (news < end)
		concerns_watch |= news++->revents;
	if (concerns_watch)
		op_watch_wait(recording->watch,
			      op_now(CLOCK_MONOTONIC) + OP_MILLISECOND / 10);
	if (recording->watch->has_usr2)
		OP_TRY(answer_signal(recording));
	return empty_rings(recording, true);
}

static struct op_error *follow(struct recording *recording)
{
	const struct trace_request *request = recording->request;
	int64_t duration = request->target.duration;
	int64_t now = op_now(CLOCK_MONOTONIC);
	int64_t end = duration ? now + duration : INT64_MAX;

	for (; !recording->watch->is_over && now < end;
	     now = op_now(CLOCK_MONOTONIC))
		OP_TRY(serve(recording, OP_MIN(end - now, longest_rest)));
	if (request->snapshot)
		return take_snapshot(recording, false);
	set_tracing(recording, false);
	return empty_rings(recording, false);
}

/* Each event is on before we read what it tells the changes of. */
static struct op_error *prepare(struct recording *recording)
{
	const struct trace_request *request = recording->request;
	pid_t command = recording->watch->command.pid;

	OP_TRY(pt_plan_make(request, &op_cli_stderr, &recording->plan));
	recording->watch->keeps_usr2 = request->snapshot;
	OP_TRY(pt_file_create(&recording->file, request->target.output));
	OP_TRY(pt_events_open(&recording->events, &recording->plan, command));
	OP_TRY(pt_header_begin(&recording->header, &recording->events,
			       &recording->plan.kernel, &recording->file));
	pt_events_start(&recording->events, PT_SIDE_BAND);
	OP_TRY(pt_side_band_describe(&recording->side_band, &recording->events,
				     command));
	pt_kernel_clear(&recording->plan.kernel);
	return empty_rings(recording, false);
}

static struct op_error *start(struct recording *recording)
{
	const struct trace_request *request = recording->request;

	pt_events_start(&recording->events, PT_TRACE);
	if (request->target.command)
		OP_TRY(op_command_release(&recording->watch->command));
	if (request->quiet)
		return NULL;
	if (request->snapshot)
		op_notify(&op_cli_stderr,
			  "keeping each CPU's last %zu KiB of trace until the "
			  "end; 'kill -USR2 %d' saves them sooner",
			  recording->events.buffer_size >> 10, getpid());
	if (!request->target.command)
		op_notify(&op_cli_stderr,
			  "tracing; press Ctrl-C or 'kill -INT %d' to stop",
			  getpid());
	return NULL;
}

static void tell_counts(const struct recording *recording)
{
	const struct pt_side_band *side_band = &recording->side_band;
	const struct op_notifier *user = &op_cli_stderr;

	if (side_band->truncations)
		op_notify(user,
			  "gaps where a buffer of %zu KiB was full: %" PRIu64
			  "; to have fewer, raise -b, or trace less with -l",
			  recording->events.buffer_size >> 10,
			  side_band->truncations);
	if (side_band->blind_spells)
		op_notify(user, "the trace has gaps, since this CPU cannot "
				"trace while it hosts virtual machines");
	if (side_band->lost_records)
		op_notify(user,
			  "lost %" PRIu64 " records about processes; raise -b",
			  side_band->lost_records);
	if (!recording->trace_bytes)
		op_notify(user, "the trace is empty: %s",
			  recording->plan.filter.order ?
				  "none of those functions ran" :
				  "nothing ran, or the CPU was hosting "
				  "virtual machines");
	if (!recording->request->quiet)
		op_notify(user, "wrote %" PRIu64 " bytes of trace to %s",
			  recording->trace_bytes, recording->file.path);
}

static struct op_error *record(struct recording *recording)
{
	OP_TRY(prepare(recording));
	OP_TRY(start(recording));
	op_auto(error) struct op_error *cut_short = follow(recording);

	set_tracing(recording, false);
	OP_TRY(pt_header_finish(&recording->header, &recording->events,
				&recording->side_band.build_ids.buffer,
				&recording->file));
	OP_TRY(pt_file_publish(&recording->file));
	if (cut_short)
		return op_error_hint(
			op_error_wrap(op_take(&cut_short),
				      "%s is readable, but ends early",
				      recording->file.path),
			"trace less, with -l or --snapshot, or choose a place "
			"with more room with -o");
	tell_counts(recording);
	return NULL;
}

struct op_error *trace_pt_record(const struct trace_request *request,
				 struct op_watch *watch)
{
	struct recording recording = { .request = request, .watch = watch };

	recording.side_band.out = &recording.file.out;
	struct op_error *err = record(&recording);

	pt_events_close(&recording.events);
	pt_file_close(&recording.file);
	pt_side_band_clear(&recording.side_band);
	pt_plan_clear(&recording.plan);
	op_vector_clear(&recording.polled);
	return err;
}

struct op_error *trace_pt_dry_run(const struct trace_request *request)
{
	op_auto(pt_plan) struct pt_plan plan = {};

	OP_TRY(pt_plan_make(request, &op_cli_stderr, &plan));
	pt_plan_show(&plan, stdout);
	return NULL;
}
