/* operf: record a command, some processes or the whole system. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "daemon/recording_options.h"
#include "events/op_pmu.h"
#include "libop/collect/op_hotspot.h"
#include "libop/db/op_session.h"
#include "libop/perf/op_wait.h"
#include "libutil/op_units.h"

enum {
	DEFAULT_FREQUENCY = 3989
};
enum {
	EXIT_RECORDING_FAILED = 2
};

static struct {
	char **pids, **cpus, *delay, *duration, *resolution;
	int system_wide, append, callgraph, by_thread, by_cpu, lazy;
	int off_cpu, verbose;
} given;

static struct poptOption table[] = {
	{ "pid", 'p', POPT_ARG_ARGV, &given.pids, 0,
	  "record these processes and their descendants", "LIST" },
	{ "system-wide", 's', POPT_ARG_NONE, &given.system_wide, 0,
	  "record everything", NULL },
	{ "cpu", 'C', POPT_ARG_ARGV, &given.cpus, 0,
	  "sample only on these CPUs, as in 0,2-5", "LIST" },
	{ "delay", 0, POPT_ARG_STRING, &given.delay, 0,
	  "begin after this time, as in 2 or 250ms", "TIME" },
	{ "duration", 0, POPT_ARG_STRING, &given.duration, 0,
	  "sample for this long", "TIME" },
	{ "resolution", 0, POPT_ARG_STRING, &given.resolution, 0,
	  "keep times this finely, down to 1ms (default 1s)", "TIME" },
	{ "callgraph", 'g', POPT_ARG_NONE, &given.callgraph, 0,
	  "record call stacks", NULL },
	{ "off-cpu", 0, POPT_ARG_NONE, &given.off_cpu, 0,
	  "record where threads wait too; implies -g and needs root", NULL },
	{ "append", 'a', POPT_ARG_NONE, &given.append, 0,
	  "add to the last profile instead of replacing it", NULL },
	{ "separate-thread", 't', POPT_ARG_NONE, &given.by_thread, 0,
	  "have reports show each thread apart", NULL },
	{ "separate-cpu", 'c', POPT_ARG_NONE, &given.by_cpu, 0,
	  "have reports show each CPU apart", NULL },
	{ "lazy-conversion", 'l', POPT_ARG_NONE, &given.lazy, 0,
	  "accepted for OProfile's sake; it has no effect", NULL },
	OP_CLI_VERBOSE('V', "list the events as they are opened"),
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, recording_option_table, 0, NULL,
	  NULL },
	OP_CLI_HELP_FROM(op_cli_help_with_u),
	OP_CLI_EXAMPLES(
		"\n  operf make -j4 && opreport --symbols"
		"\n  operf --pid=1234 --duration=10"
		"\n  sudo operf --off-cpu ./server && sudo opreport --wall --tree"
		"\n  sudo operf --cgroup=/sys/fs/cgroup/system.slice/nginx.service"),
	POPT_TABLEEND
};

static struct op_error *with_option(const char *option, struct op_error *err)
{
	return err ? op_error_wrap(err, "%s", option) : NULL;
}

static struct op_error *choose_target(struct op_recording_options *options)
{
	int modes = !!options->command + !!given.pids + given.system_wide;

	for (char **list = given.pids; list && *list; list++)
		OP_TRY(op_cli_read_ranges("--pid", *list, OP_PID_LIMIT,
					  &options->pids));
	for (char **list = given.cpus; list && *list; list++)
		OP_TRY(op_cli_read_ranges("--cpu", *list, OP_MAX_CPUS,
					  &options->cpus));
	if (modes > 1 ||
	    (!modes && !recording_arguments.cgroup && !options->cpus.count))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"give exactly one of a command, --pid and "
				"--system-wide, or --cgroup or --cpu alone"),
			"see operf --help");
	/* A command's arguments may hold secrets, so they are not kept. */
	if (options->command)
		options->settings.target = op_format("%s", options->command[0]);
	else if (given.pids)
		options->settings.target = op_format("pid %s", given.pids[0]);
	return NULL;
}

static struct op_error *choose_times(struct op_recording_options *options)
{
	if (given.delay)
		OP_TRY(with_option(
			"--delay",
			op_parse_duration(given.delay, &options->delay)));
	return given.duration ?
		       with_option("--duration",
				   op_parse_length(given.duration,
						   &options->duration)) :
		       NULL;
}

/* Whether an entry of /proc/PID/NAME, which ends with @end, holds @text. */
static bool proc_mentions(uint32_t pid, const char *name, char end,
			  const char *text)
{
	op_auto(free) char *path = op_format("/proc/%u/%s", pid, name);
	op_auto(free) char *entry = NULL;
	FILE *file = path ? fopen(path, "re") : NULL;
	bool found = false;

	if (!file)
		return false;
	for (size_t size = 0; !found && getdelim(&entry, &size, end, file) > 0;)
		found = strstr(entry, text);
	fclose(file);
	return found;
}

/* Once a report says that names are missing, it is too late for them. */
static void advise_on_jvm(uint32_t pid, bool wants_stacks)
{
	static const char option[] = "-XX:+PreserveFramePointer";

	if (!proc_mentions(pid, "maps", '\n', "/" OP_HOTSPOT_LIBRARY))
		return;
	op_notify(
		&op_cli_stderr,
		"process %u is a JVM: to name its methods, run "
		"'jcmd %u Compiler.perfmap' shortly before the recording ends",
		pid, pid);
	if (wants_stacks && !proc_mentions(pid, "cmdline", '\0', option))
		op_notify(
			&op_cli_stderr,
			"Java methods have callers only in a JVM that was started with %s",
			option);
}

static void announce(void *context)
{
	const struct op_recording_options *options = context;

	op_for_each (event, &options->settings.events) {
		op_auto(free) char *specification =
			given.verbose ? op_event_specification(event) : NULL;

		if (specification)
			op_notify(&op_cli_stderr, "event %s", specification);
	}
	/* Past stdio, since a failure to say this is none of the recording. */
	if (!options->command)
		dprintf(STDOUT_FILENO,
			"operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n",
			getpid());
	fputs("operf: Profiler started\n", stderr);
}

/* As in OProfile: a slip of the finger should not scatter sessions. */
static struct op_error *check_session_dir(const char *path)
{
	struct stat status;

	if (!path || !stat(path, &status))
		return NULL;
	return op_error_hint(op_error_os(errno, "--session-dir=%s", path),
			     "create the directory first");
}

static struct op_error *
check_off_cpu(const struct op_recording_options *options)
{
	const struct op_collector_settings *settings = &options->settings;

	if (options->cpus.count)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "a thread that waits is on no CPU"),
			"leave out --cpu");
	if (settings->unwinding != OP_UNWIND_AUTO &&
	    settings->unwinding != OP_UNWIND_KERNEL)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "waits are unwound only in the kernel"),
			"leave out --unwind");
	if (settings->events.count + OP_WAIT_KINDS > OP_MAX_EVENTS)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "too many events"),
			"give at most %d", OP_MAX_EVENTS - OP_WAIT_KINDS);
	return NULL;
}

static struct op_error *configure(struct op_recording_options *options)
{
	options->append = given.append;
	options->settings.max_depth =
		given.callgraph || given.off_cpu || recording_arguments.unwind ?
			OP_MAX_DEPTH :
			0;
	options->settings.separation =
		OP_SEPARATE_LIB | OP_SEPARATE_KERNEL |
		(given.by_thread ? OP_SEPARATE_THREAD : 0) |
		(given.by_cpu ? OP_SEPARATE_CPU : 0);
	OP_TRY(choose_target(options));
	OP_TRY(choose_times(options));
	if (given.resolution)
		OP_TRY(op_parse_resolution(given.resolution,
					   &options->settings.resolution));
	OP_TRY(check_session_dir(recording_arguments.session_dir));
	options->settings.off_cpu = given.off_cpu;
	OP_TRY(apply_recording_arguments(DEFAULT_FREQUENCY, options));
	return given.off_cpu ?
		       with_option("--off-cpu", check_off_cpu(options)) :
		       NULL;
}

static int record(const char *const *command)
{
	op_auto(recording_options) struct op_recording_options options = {
		.session_dir = OP_LOCAL_SESSION_DIR,
		.log_name = "operf.log",
		.command = command,
		.notifier = op_cli_stderr,
		.started = announce,
		.context = &options,
	};
	struct op_recording_outcome outcome = {};
	struct op_error *err = configure(&options);

	if (!err) {
		op_for_each (pid, &options.pids)
			advise_on_jvm(*pid, options.settings.max_depth);
		err = op_record(&options, &outcome);
	}
	if (!err)
		fputs("\nProfiling done.\n", stderr);
	int status = op_cli_finish(err);

	if (outcome.command_signal == SIGINT)
		op_cli_die_of_interrupt();
	if (outcome.command_status)
		return outcome.command_status;
	return status && outcome.began ? EXIT_RECORDING_FAILED : status;
}

static struct op_error *read_options(poptContext context, const char **argv,
				     const char ***command)
{
	int code;

	while ((code = poptGetNextOpt(context)) == 'V') {
		op_auto(free) char *topics = poptGetOptArg(context);
		const char *first_word;

		given.verbose = true;
		OP_TRY(op_cli_read_verbose(context, topics, &first_word));
		if (!first_word)
			continue;
		for (*command = argv; **command != first_word;)
			++*command;
		return NULL;
	}
	*command = poptGetArgs(context);
	return code < -1 ? op_cli_option_error(context, code) : NULL;
}

int main(int argc, const char **argv)
{
	op_cli_reserve_standard_descriptors();
	op_auto(popt) poptContext context = poptGetContext(
		NULL, argc, argv, table, POPT_CONTEXT_POSIXMEHARDER);
	const char **command = NULL;

	poptSetOtherOptionHelp(context,
			       "[OPTION...] COMMAND [ARG...] | --pid=LIST | "
			       "--system-wide | --cgroup=PATH");
	struct op_error *err = read_options(context, argv, &command);

	return err ? op_cli_finish(err) : record(command);
}
