/* ocount: count the events of a command, some tasks or some CPUs. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "daemon/ocount_options.h"
#include "daemon/ocount_output.h"
#include "libop/collect/op_watch.h"
#include "libop/db/op_profile.h"
#include "libop/perf/op_perf_open.h"
#include "libop/process/op_procfs.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

struct run {
	struct count_options *options;
	struct op_watch watch;
	struct op_counters counters;
	struct count_output output;
	struct op_reading *readings; /* the latest */
	struct op_reading totals[OP_MAX_EVENTS];
	bool ended_command; /* ourselves, after the last interval */
};

static char *subject_of(const struct count_options *options)
{
	if (options->command)
		return op_find_program(options->command[0]);
	if (options->pids.count)
		return strdup("the specified process(es)");
	if (options->tids.count)
		return strdup("the specified thread(s)");
	return strdup(options->cpus.count ? "the specified CPU(s)" :
					    "the whole system");
}

static struct op_error *find_places(const struct run *run,
				    struct op_numbers *places)
{
	struct count_options *options = run->options;

	if (options->command)
		return op_vector_push(places, run->watch.command.pid);
	if (options->pids.count)
		OP_TRY(op_procfs_add_descendants(&options->pids));
	op_for_each (pid, &options->pids)
		OP_TRY(op_procfs_add_threads(*pid, places));
	op_for_each (tid, &options->tids) {
		if (kill(*tid, 0) && errno == ESRCH)
			return op_error_hint(
				op_error_new(OP_ERROR_MISSING,
					     "there is no thread %u", *tid),
				"'ps -T -p PID' lists a process's threads");
		OP_TRY(op_vector_push(places, *tid));
	}
	op_for_each (cpu, &options->cpus)
		OP_TRY(op_vector_push(places, *cpu));
	return NULL;
}

static struct op_error *open_counters(struct run *run)
{
	struct count_options *options = run->options;
	bool inherit = options->command || options->pids.count;

	run->counters = (struct op_counters){
		.events = &options->events,
		.per_task = inherit || options->tids.count,
		.inherit = inherit,
		.from_exec = options->command != NULL,
		.notifier = op_cli_stderr,
	};
	OP_TRY(find_places(run, &run->counters.places));
	op_perf_allow_all_descriptors();
	OP_TRY(op_counters_open(&run->counters));
	run->readings = calloc(run->counters.places.count,
			       options->events.count * sizeof(*run->readings));
	return run->readings ? NULL : op_error_nomem();
}

static void take_readings(struct run *run)
{
	op_counters_read(&run->counters, run->readings);
	for (size_t i = 0; i < run->options->events.count; i++) {
		struct op_reading sum =
			total_reading(&run->counters, run->readings, i);

		run->totals[i].count += sum.count;
		run->totals[i].enabled += sum.enabled;
		run->totals[i].running += sum.running;
	}
}

static void count_once(struct run *run, int64_t start)
{
	int64_t duration = run->options->duration;

	op_watch_wait(&run->watch, duration ? start + duration : 0);
	op_counters_set_running(&run->counters, false);
	int64_t end = op_now(CLOCK_MONOTONIC);

	take_readings(run);
	write_run(&run->output, run->readings, end - start);
}

/* They lie on a grid; those that pass while ocount is stopped become one. */
static void count_intervals(struct run *run, int64_t start)
{
	int64_t length = run->options->interval;
	uint64_t left = run->options->intervals ?: UINT64_MAX;

	for (; left && !run->watch.is_over; left--) {
		int64_t passed = (op_now(CLOCK_MONOTONIC) - start) / length;

		op_watch_wait(&run->watch, start + (passed + 1) * length);
		take_readings(run);
		write_interval(&run->output, run->readings);
		if (fflush(run->output.file))
			return;
	}
	if (run->watch.command.pid)
		run->ended_command = !kill(run->watch.command.pid, SIGTERM);
}

static void point_out_silent_counters(const struct run *run)
{
	for (size_t i = 0; i < run->options->events.count; i++) {
		const struct op_event *event = &run->options->events.items[i];
		const struct op_reading *total = &run->totals[i];

		if (total->count || !total->enabled ||
		    !op_event_is_hardware(event))
			continue;
		op_notify(&op_cli_stderr, "%s %s", event->label,
			  op_event_silence(total->running));
	}
}

static void show_encoding(const struct op_event *event)
{
	if (!event->parts.count)
		op_notify(&op_cli_stderr,
			  "event %s: type %u, config 0x%" PRIx64, event->label,
			  event->attr.type, (uint64_t)event->attr.config);
	op_for_each (part, &event->parts)
		op_notify(&op_cli_stderr,
			  "event %s: type %u, config 0x%" PRIx64 " on %s",
			  event->label, part->type, part->config,
			  part->pmu->name);
}

static void start_counting(const struct run *run)
{
	op_counters_set_running(&run->counters, true);
	op_notify(&op_cli_stderr,
		  "Press Ctl-c or 'kill -SIGINT %d' to stop counting",
		  getpid());
}

static struct op_error *count_to(struct run *run, FILE *file)
{
	const struct count_options *options = run->options;
	op_auto(free) char *subject = subject_of(options);
	int64_t start = op_now(CLOCK_MONOTONIC);

	if (!subject)
		return op_error_nomem();
	run->output =
		(struct count_output){ file, &run->counters, subject,
				       options->brief, options->separate };
	if (options->command)
		OP_TRY(op_command_release(&run->watch.command));
	else
		start_counting(run);
	(options->interval ? count_intervals : count_once)(run, start);
	if (fflush(file) || ferror(file))
		return op_error_os(errno, "cannot write %s",
				   options->output_path ?: "standard output");
	point_out_silent_counters(run);
	return NULL;
}

/* The file is emptied only once the counters are known to work. */
static struct op_error *count(struct run *run)
{
	const char *path = run->options->output_path;

	op_for_each (event, &run->options->events)
		if (run->options->verbose)
			show_encoding(event);
	OP_TRY(open_counters(run));
	if (!path)
		return count_to(run, stdout);
	op_auto(file) FILE *file = fopen(path, "we");

	if (!file)
		return op_error_os(errno, "cannot write %s", path);
	OP_TRY(count_to(run, file));
	return fclose(op_take(&file)) ?
		       op_error_os(errno, "cannot write %s", path) :
		       NULL;
}

static int count_and_finish(struct count_options *options)
{
	const struct op_recording_options watched = {
		.command = options->command,
		.pids = options->pids,
	};
	struct run run = { .options = options };
	struct op_error *err = op_watch_open(&run.watch, &watched);
	int own_status = op_cli_finish(err ?: count(&run));

	op_counters_close(&run.counters);
	free(run.readings);
	int status = op_watch_close(&run.watch);

	if (run.watch.command.signal == SIGINT)
		op_cli_die_of_interrupt();
	return status && !run.ended_command ? status : own_status;
}

int main(int argc, const char **argv)
{
	op_cli_reserve_standard_descriptors();
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, count_option_table,
			       POPT_CONTEXT_POSIXMEHARDER);
	op_auto(count_options) struct count_options options = {};

	poptSetOtherOptionHelp(
		context,
		"[OPTION...] COMMAND [ARG...] | -s | -C LIST | -p PIDS | -r TIDS");
	struct op_error *err = read_count_options(context, &options);

	return err ? op_cli_finish(err) : count_and_finish(&options);
}
