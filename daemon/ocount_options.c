#include "daemon/ocount_options.h"

#include <string.h>

#include "libutil/op_time.h"
#include "libutil/op_units.h"

enum {
	INTERVAL_STEP_MS = 100
};

static struct {
	char **events, **pids, **tids, **cpus, *interval, *duration, *output;
	int system_wide, by_thread, by_cpu, brief, verbose;
} given;

const struct poptOption count_option_table[] = {
	{ "system-wide", 's', POPT_ARG_NONE, &given.system_wide, 0,
	  "count on all CPUs", NULL },
	{ "cpu-list", 'C', POPT_ARG_ARGV, &given.cpus, 0,
	  "count on these CPUs, as in 0,2-5", "LIST" },
	OP_CLI_ALIAS("cpu", POPT_ARG_ARGV, &given.cpus),
	{ "process-list", 'p', POPT_ARG_ARGV, &given.pids, 0,
	  "count these processes and their descendants", "PIDS" },
	OP_CLI_ALIAS("pid", POPT_ARG_ARGV, &given.pids),
	{ "thread-list", 'r', POPT_ARG_ARGV, &given.tids, 0,
	  "count these threads alone", "TIDS" },
	{ "events", 'e', POPT_ARG_ARGV, &given.events, 0,
	  "count these events, each NAME[:MASK[:KERNEL[:USER]]]", "LIST" },
	OP_CLI_ALIAS("event", POPT_ARG_ARGV, &given.events),
	{ "separate-thread", 't', POPT_ARG_NONE, &given.by_thread, 0,
	  "with -p or -r, show each thread apart", NULL },
	{ "separate-cpu", 'c', POPT_ARG_NONE, &given.by_cpu, 0,
	  "with -s or -C, show each CPU apart", NULL },
	{ "time-interval", 'i', POPT_ARG_STRING, &given.interval, 0,
	  "show the counts of each MS milliseconds, or a time like 2s, and stop after N",
	  "MS[:N]" },
	{ "duration", 0, POPT_ARG_STRING, &given.duration, 0,
	  "count for this long, as in 2 or 250ms", "TIME" },
	{ "brief-format", 'b', POPT_ARG_NONE, &given.brief, 0,
	  "write comma-separated values", NULL },
	{ "output-file", 'f', POPT_ARG_STRING, &given.output, 0,
	  "write to this file", "FILE" },
	OP_CLI_ALIAS("output", POPT_ARG_STRING, &given.output),
	{ "verbose", 'V', POPT_ARG_NONE, &given.verbose, 0,
	  "show how each event is encoded", NULL },
	OP_CLI_HELP_FROM(op_cli_help_with_u),
	OP_CLI_EXAMPLES(
		"\n  ocount -e task-clock,page-faults make -j4"
		"\n  sudo ocount --system-wide -e context-switches -i 1000:10"),
	POPT_TABLEEND
};

static struct op_error *misuse(const char *cause)
{
	return op_error_hint(op_error_new(OP_ERROR_USAGE, "%s", cause),
			     "see ocount --help");
}

static struct op_error *read_numbers(const char *option, char **lists,
				     uint32_t limit, struct op_numbers *ret)
{
	for (; lists && *lists; lists++)
		OP_TRY(op_cli_read_ranges(option, *lists, limit, ret));
	return NULL;
}

static struct op_error *read_target(struct count_options *options)
{
	int modes = !!options->command + given.system_wide + !!given.cpus +
		    !!given.pids + !!given.tids;

	if (modes != 1)
		return misuse(
			"give exactly one of a command, --system-wide, --cpu-list, --process-list and --thread-list");
	if (given.by_thread && !given.pids && !given.tids)
		return misuse(
			"--separate-thread needs --process-list or --thread-list");
	if (given.by_cpu && !given.system_wide && !given.cpus)
		return misuse(
			"--separate-cpu needs --system-wide or --cpu-list");
	OP_TRY(read_numbers("--cpu-list", given.cpus, OP_MAX_CPUS,
			    &options->cpus));
	OP_TRY(read_numbers("--process-list", given.pids, OP_PID_LIMIT,
			    &options->pids));
	OP_TRY(read_numbers("--thread-list", given.tids, OP_PID_LIMIT,
			    &options->tids));
	/* The kernel would take it to mean ocount itself. */
	op_for_each (tid, &options->tids)
		if (!*tid)
			return misuse("there is no thread 0");
	return NULL;
}

static struct op_error *bad_interval(void)
{
	return misuse(
		"--time-interval takes TIME or TIME:COUNT, both above 0, as in 500ms:10");
}

/* Without a unit it is OProfile's milliseconds, and not seconds. */
static struct op_error *read_milliseconds(const char *text, uint64_t *ret)
{
	int64_t nanoseconds = 0;

	if (!text[strspn(text, "0123456789. ")])
		return op_parse_number(text, 10, ret) ? NULL : bad_interval();
	struct op_error *err = op_parse_duration(text, &nanoseconds);

	*ret = (nanoseconds + OP_MILLISECOND - 1) / OP_MILLISECOND;
	return err ? op_error_wrap(err, "--time-interval") : NULL;
}

static struct op_error *read_interval(char *text, struct count_options *options)
{
	uint64_t length = 0;

	OP_TRY(read_milliseconds(strsep(&text, ":"), &length));
	if (!length || length > UINT32_MAX ||
	    (text && (!op_parse_number(text, 10, &options->intervals) ||
		      !options->intervals)))
		return bad_interval();
	int64_t steps =
		(int64_t)(length + INTERVAL_STEP_MS / 2) / INTERVAL_STEP_MS;

	options->interval =
		OP_MAX(steps, 1) * INTERVAL_STEP_MS * OP_MILLISECOND;
	return NULL;
}

static struct op_error *read_duration(struct count_options *options)
{
	if (given.interval)
		return misuse(
			"with --time-interval, give the number of intervals instead of --duration");
	struct op_error *err =
		op_parse_length(given.duration, &options->duration);

	return err ? op_error_wrap(err, "--duration") : NULL;
}

struct op_error *read_count_options(poptContext context,
				    struct count_options *ret)
{
	int code = poptGetNextOpt(context);

	if (code < -1)
		return op_cli_option_error(context, code);
	*ret = (struct count_options){
		.command = poptGetArgs(context),
		.output_path = given.output,
		.separate = given.by_thread || given.by_cpu,
		.brief = given.brief,
		.verbose = given.verbose,
	};
	OP_TRY(read_target(ret));
	if (given.duration)
		OP_TRY(read_duration(ret));
	if (given.interval)
		OP_TRY(read_interval(given.interval, ret));
	for (char **list = given.events; list && *list; list++)
		OP_TRY(op_events_add_counted(&ret->events, *list));
	return given.events ? NULL :
			      op_events_add_counted(&ret->events, "default");
}

void op_drop_count_options(struct count_options *options)
{
	op_events_clear(&options->events);
	op_vector_clear(&options->pids);
	op_vector_clear(&options->tids);
	op_vector_clear(&options->cpus);
}
