/* optrace start, snapshot and stop: a session that no process attends. */
#include <ctype.h>
#include <inttypes.h>
#include <signal.h>

#include "trace/commands.h"
#include "trace/record/dat_file.h"
#include "trace/record/session.h"

enum {
	LONGEST_NAME = 32
};

struct arguments {
	char *output, *name;
	int quiet;
};

static void op_drop_arguments(struct arguments *arguments)
{
	free(arguments->output);
	free(arguments->name);
}

/* It also names a group of probes, where the kernel allows little. */
static struct op_error *session_name(const char *given,
				     char name[TRACE_NAME_SIZE])
{
	for (size_t i = 0; given && given[i]; i++)
		if (i == LONGEST_NAME ||
		    !(isalnum((unsigned char)given[i]) || given[i] == '_'))
			return op_error_new(
				OP_ERROR_USAGE,
				"-B takes up to %d letters, digits and underscores",
				LONGEST_NAME);
	snprintf(name, TRACE_NAME_SIZE, TRACE_FLIGHT_PREFIX "%s%s",
		 given ? "_" : "", given ?: "");
	return NULL;
}

static struct op_error *take_off(const struct trace_plan *plan)
{
	op_auto(trace_session) struct trace_session session = TRACE_NO_SESSION;
	struct op_error *err =
		trace_session_create(plan, &op_cli_stderr, &session) ?:
			trace_session_step(&session, TRACE_STEP_SET,
					   "tracing_on", "1");

	if (err)
		op_notify_error(&op_cli_stderr, trace_session_remove(&session));
	return err;
}

struct op_error *trace_command_start(int argc, const char **argv, int *status)
{
	op_auto(trace_request) struct trace_request options = {};
	op_auto(trace_plan) struct trace_plan plan = {};
	char name[TRACE_NAME_SIZE];

	(void)status;
	OP_TRY(trace_request_parse(argc, argv, true, &options));
	OP_TRY(session_name(options.name, name));
	OP_TRY(trace_control_open());
	OP_TRY(trace_plan_make(&options, name, 0, &plan));
	if (options.dry_run)
		return trace_plan_show(&plan);
	OP_TRY(take_off(&plan));
	if (!options.quiet)
		op_notify(
			&op_cli_stderr,
			"tracing into memory; 'optrace snapshot' saves it, and 'optrace stop' ends it");
	return NULL;
}

static struct op_error *parse(int argc, const char **argv,
			      const char *output_help, struct arguments *ret)
{
	const struct poptOption table[] = {
		{ "output", 'o', POPT_ARG_STRING, &ret->output, 0, output_help,
		  "FILE" },
		OP_CLI_ALIAS("output-file", POPT_ARG_STRING, &ret->output),
		{ "name", 'B', POPT_ARG_STRING, &ret->name, 0,
		  "the flight recorder that was started with this name",
		  "NAME" },
		{ "quiet", 'q', POPT_ARG_NONE, &ret->quiet, 0,
		  "tell only of errors", NULL },
		OP_CLI_HELP_FROM(op_cli_help_without_v),
		OP_CLI_EXAMPLES(
			"\n  sudo optrace start -e sched; make; sudo optrace snapshot"
			"\n  sudo optrace stop"),
		POPT_TABLEEND
	};
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);
	int code = poptGetNextOpt(context);

	if (code < -1)
		return op_cli_option_error(context, code);
	if (poptPeekArg(context))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "unexpected argument \"%s\"",
				     poptPeekArg(context)),
			"a file goes after -o, and a name after -B");
	return NULL;
}

/* Reading takes events out of the kernel, so a signal must wait for the file.
 */
static void defer_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

static struct op_error *save(const struct trace_session *session,
			     const char *path, bool quiet)
{
	op_auto(trace_spools) struct trace_spools spools = {};
	op_auto(trace_comms) struct trace_comms comms = {};
	op_auto(trace_header) struct trace_header header = {};
	uint64_t events = 0;

	OP_TRY(trace_file_check(path));
	defer_signals();
	OP_TRY(trace_spools_open(&spools, session->buffer, path));
	OP_TRY(trace_comms_update(&comms));
	for (uint32_t cpu = 0; cpu < spools.cpus.count; cpu++)
		events -= trace_fs_get_stats(session->buffer, cpu).read;
	trace_spools_drain(&spools);
	op_for_each (spool, &spools.cpus)
		events += spool->stats.read;
	OP_TRY(trace_header_make(&spools, &comms, NULL, &header));
	OP_TRY(trace_file_write(path, &header, &spools));
	if (!quiet)
		op_notify(&op_cli_stderr, "wrote %" PRIu64 " events to %s",
			  events, path);
	return NULL;
}

struct op_error *trace_command_snapshot(int argc, const char **argv,
					int *status)
{
	op_auto(arguments) struct arguments given = {};
	op_auto(trace_session) struct trace_session session = TRACE_NO_SESSION;
	char name[TRACE_NAME_SIZE];

	(void)status;
	OP_TRY(parse(argc, argv, "write FILE (default " TRACE_DEFAULT_FILE ")",
		     &given));
	OP_TRY(session_name(given.name, name));
	OP_TRY(trace_control_open());
	OP_TRY(trace_session_find(name, &session));
	bool frozen = !tracefs_trace_is_on(session.buffer);

	OP_TRY(save(&session, given.output ?: TRACE_DEFAULT_FILE, given.quiet));
	if (!frozen)
		return NULL;
	if (!given.quiet)
		op_notify(
			&op_cli_stderr,
			"a trigger had stopped the flight recorder; it runs again");
	return trace_fs_put(session.buffer, "tracing_on", "1");
}

struct op_error *trace_command_stop(int argc, const char **argv, int *status)
{
	op_auto(arguments) struct arguments given = {};
	op_auto(trace_session) struct trace_session session = TRACE_NO_SESSION;
	char name[TRACE_NAME_SIZE];

	(void)status;
	OP_TRY(parse(argc, argv, "first write what is in memory to FILE",
		     &given));
	OP_TRY(session_name(given.name, name));
	OP_TRY(trace_control_open());
	bool swept;

	OP_TRY(trace_session_sweep(&op_cli_stderr, &swept));
	op_auto(error) struct op_error *err =
		trace_session_find(name, &session);

	/* Cleaning up after a killed optrace is reason enough to call this. */
	if (err && err->kind == OP_ERROR_MISSING && swept && !given.output)
		return NULL;
	OP_TRY(op_take(&err));
	if (given.output)
		OP_TRY(save(&session, given.output, given.quiet));
	defer_signals();
	return trace_session_remove(&session);
}
