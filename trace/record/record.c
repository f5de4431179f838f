/* optrace record: what every way of tracing a command or processes shares. */
#include <signal.h>

#include "trace/commands.h"
#include "trace/record/dat_file.h"
#include "trace/record/ftrace.h"
#include "trace/record/pt/record.h"

/* The command is forked first, so nothing that tracing changes reaches it. */
static struct op_error *record(const struct trace_request *options,
			       const struct op_recording_options *watched,
			       struct op_watch *watch)
{
	OP_TRY(trace_file_check(options->target.output));
	OP_TRY(op_watch_open(watch, watched));
	return trace_pt_is_wanted(options) ?
		       trace_pt_record(options, watch) :
		       trace_ftrace_record(options, watch);
}

struct op_error *trace_command_record(int argc, const char **argv, int *status)
{
	op_auto(trace_request) struct trace_request options = {};
	struct op_watch watch = {};

	OP_TRY(trace_request_parse(argc, argv, false, &options));
	bool is_pt = trace_pt_is_wanted(&options);

	if (!is_pt && (options.all_cpus || options.snapshot))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "-a and --snapshot need -e intel_pt//"),
			"ftrace covers all CPUs anyway, and optrace start is its flight recorder");
	if (options.dry_run)
		return is_pt ? trace_pt_dry_run(&options) :
			       trace_ftrace_dry_run(&options);
	const struct op_recording_options watched = {
		.command = options.target.command, .pids = options.target.pids
	};
	/* Told at once, since the command may run on for long. */
	int failed = op_cli_finish(record(&options, &watched, &watch));

	*status = op_watch_close(&watch) ?: failed;
	if (watch.command.signal == SIGINT)
		op_cli_die_of_interrupt();
	return NULL;
}
