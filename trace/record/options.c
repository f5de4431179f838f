#include "trace/record/options.h"

#include <string.h>

#include "events/op_pmu.h"
#include "libutil/op_cli.h"
#include "libutil/op_units.h"

enum {
	MAX_DEPTH = 1 << 16,
	MIN_BUFFER_KB = 8
};

/* Options without a letter. */
enum {
	KPROBE = 256,
	KRETPROBE,
	CPU_LIST,
	DEPTH,
	DURATION
};

struct parser {
	struct trace_request *options;
	bool negating; /* since -v */
	int only_command, children;
};

static struct op_error *usage(const char *message)
{
	return op_error_new(OP_ERROR_USAGE, "%s", message);
}

static struct op_error *add_choice(struct trace_request *options,
				   enum trace_choice_kind kind, char **text)
{
	OP_TRY(op_vector_reserve(&options->choices, 1));
	options->choices.items[options->choices.count++] =
		(struct trace_choice){ .kind = kind, .text = op_take(text) };
	return NULL;
}

/* Several filters must all hold. */
static struct op_error *refine_choice(struct trace_request *options, int letter,
				      const char *text)
{
	size_t count = options->choices.count;
	struct trace_choice *last =
		count ? &options->choices.items[count - 1] : NULL;

	if (!last || last->kind == TRACE_CHOICE_EXCEPT)
		return op_error_new(OP_ERROR_USAGE,
				    "-%c must follow the -e that it is for",
				    letter);
	if (!text[strspn(text, " \t")] || strchr(text, '\n'))
		return op_error_new(OP_ERROR_USAGE,
				    "-%c needs one line of text", letter);
	if (letter == 'R')
		return op_texts_add(&last->triggers, "%s", text);
	op_auto(free) char *before = last->filter;

	last->filter =
		before ? op_format("(%s) && (%s)", before, text) : strdup(text);
	return last->filter ? NULL : op_error_nomem();
}

/* Hexadecimal, perhaps with the kernel's commas between words. */
static struct op_error *parse_mask(const char *text, struct op_numbers *cpus)
{
	const char *digits = strncasecmp(text, "0x", 2) ? text : text + 2;
	uint32_t cpu = 0;

	for (size_t i = strlen(digits); i--;) {
		uint64_t bits;

		if (digits[i] == ',')
			continue;
		if (!op_parse_number((char[]){ digits[i], 0 }, 16, &bits) ||
		    cpu >= OP_MAX_CPUS)
			return op_error_new(
				OP_ERROR_USAGE,
				"-M %s is no hexadecimal mask of CPUs", text);
		for (int bit = 0; bit < 4; bit++, cpu++)
			if (bits >> bit & 1)
				OP_TRY(op_vector_push(cpus, cpu));
	}
	return cpus->count ? NULL : usage("-M names no CPU");
}

/* A bare number counts kilobytes, as in trace-cmd. */
static struct op_error *parse_buffer_size(const char *text, uint64_t *kb)
{
	uint64_t bytes;

	if (!op_parse_number(text, 10, kb)) {
		struct op_error *err = op_parse_size(text, &bytes);

		if (err)
			return op_error_wrap(err, "-b");
		*kb = bytes >> 10;
	}
	if (*kb < MIN_BUFFER_KB)
		return op_error_new(OP_ERROR_USAGE,
				    "-b must be at least %d KiB",
				    MIN_BUFFER_KB);
	return NULL;
}

static struct op_error *parse_depth(const char *text, uint64_t *depth)
{
	if (!op_parse_number(text, 10, depth) || *depth > MAX_DEPTH)
		return op_error_new(OP_ERROR_USAGE,
				    "--max-graph-depth=%s is no depth", text);
	return NULL;
}

static struct op_error *parse_duration(const char *text, int64_t *duration)
{
	struct op_error *err = op_parse_length(text, duration);

	return err ? op_error_wrap(err, "--duration") : NULL;
}

static struct op_error *take_option(struct parser *parser, int code,
				    char **text)
{
	struct trace_request *options = parser->options;
	struct trace_target *target = &options->target;

	switch (code) {
	case 'e':
		return add_choice(options,
				  parser->negating ? TRACE_CHOICE_EXCEPT :
						     TRACE_CHOICE_EVENTS,
				  text);
	case KPROBE:
		return add_choice(options, TRACE_CHOICE_KPROBE, text);
	case KRETPROBE:
		return add_choice(options, TRACE_CHOICE_KRETPROBE, text);
	case 'f':
	case 'R':
		return refine_choice(options, code, *text);
	case 'l':
		return op_texts_split(&options->functions, *text);
	case 'n':
		return op_texts_split(&options->not_functions, *text);
	case 'g':
		return op_texts_split(&options->graph_functions, *text);
	case 'O':
		return op_texts_split(&options->switches, *text);
	case 'P':
		return op_cli_read_ranges("-P", *text, OP_PID_LIMIT,
					  &target->pids);
	case CPU_LIST:
		return op_cli_read_ranges("--cpu", *text, OP_MAX_CPUS,
					  &target->cpus);
	case 'M':
		return parse_mask(*text, &target->cpus);
	case 'b':
		return parse_buffer_size(*text, &options->buffer_kb);
	case DEPTH:
		return parse_depth(*text, &options->max_depth);
	case DURATION:
		return parse_duration(*text, &target->duration);
	default:
		parser->negating = true;
		return NULL;
	}
}

static struct op_error *finish_target(const struct parser *parser,
				      const char **words)
{
	struct trace_target *target = &parser->options->target;
	int count = 0;

	while (words && words[count])
		count++;
	if (count && poptDupArgv(count, words, &count, &target->command))
		return op_error_nomem();
	target->only_command = parser->only_command;
	target->children = parser->children;
	if (target->only_command && !target->command)
		return op_error_hint(usage("-F needs a command"),
				     "for a running process, give -P PID");
	if (target->children && !trace_target_has_tasks(target))
		return usage("-c needs -F or -P");
	if (!target->output && !(target->output = strdup(TRACE_DEFAULT_FILE)))
		return op_error_nomem();
	return NULL;
}

static struct op_error *read_words(struct parser *parser, poptContext context,
				   bool for_start)
{
	int code;

	while ((code = poptGetNextOpt(context)) > 0) {
		op_auto(free) char *text = poptGetOptArg(context);

		OP_TRY(take_option(parser, code, &text));
	}
	if (code < -1)
		return op_cli_option_error(context, code);
	if (for_start && poptPeekArg(context))
		return op_error_hint(
			usage("start runs no command"),
			"run it afterwards, or use optrace record");
	return finish_target(parser, poptGetArgs(context));
}

static struct trace_request given;
static struct parser state;

static struct poptOption event_table[] = {
	{ "event", 'e', POPT_ARG_STRING, NULL, 'e',
	  "trace these events: SYSTEM, NAME, SYSTEM:NAME, a glob or all",
	  "LIST" },
	{ "events", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, 'e',
	  NULL, NULL },
	{ "filter", 'f', POPT_ARG_STRING, NULL, 'f',
	  "keep only those of the last -e for which this holds", "FILTER" },
	{ "trigger", 'R', POPT_ARG_STRING, NULL, 'R',
	  "give the last -e a trigger, such as stacktrace or traceoff",
	  "TRIGGER" },
	{ "except", 'v', POPT_ARG_NONE, NULL, 'v',
	  "leave out the events of each later -e", NULL },
	{ "ignore-missing", 'i', POPT_ARG_NONE, &given.ignore_missing, 0,
	  "skip events that this kernel lacks", NULL },
	{ "kprobe", 0, POPT_ARG_STRING, NULL, KPROBE,
	  "trace a place in the kernel: [NAME=]SYMBOL[+OFFSET] [ARG...]",
	  "PROBE" },
	{ "kretprobe", 0, POPT_ARG_STRING, NULL, KRETPROBE,
	  "trace the returns of a kernel function", "PROBE" },
	{ "stack", 'T', POPT_ARG_NONE, &given.stacks, 0,
	  "add the kernel's stack to each event", NULL },
	POPT_TABLEEND
};

static struct poptOption function_table[] = {
	{ "tracer", 'p', POPT_ARG_STRING, &given.tracer, 0,
	  "function, function_graph or nop", "TRACER" },
	{ "function", 'l', POPT_ARG_STRING, NULL, 'l',
	  "trace only these functions", "GLOBS" },
	{ "graph-function", 'g', POPT_ARG_STRING, NULL, 'g',
	  "graph these functions and all that they call", "GLOBS" },
	{ "not-function", 'n', POPT_ARG_STRING, NULL, 'n',
	  "never trace these functions", "GLOBS" },
	{ "max-graph-depth", 0, POPT_ARG_STRING, NULL, DEPTH,
	  "graph only this many levels", "N" },
	{ "func-stack", 0, POPT_ARG_NONE, &given.function_stacks, 0,
	  "add the stack to each function of -l", NULL },
	{ "all-functions", 0, POPT_ARG_NONE, &given.all_functions, 0,
	  "do without a function or task filter, at the risk of a crash",
	  NULL },
	POPT_TABLEEND
};

static struct poptOption common_table[] = {
	{ "pid", 'P', POPT_ARG_STRING, NULL, 'P', "trace only these processes",
	  "LIST" },
	{ "children", 'c', POPT_ARG_NONE, &state.children, 0,
	  "and their descendants and new threads", NULL },
	{ "cpu", 0, POPT_ARG_STRING, NULL, CPU_LIST,
	  "trace only these CPUs, as in 0,2-5", "LIST" },
	{ "cpu-mask", 'M', POPT_ARG_STRING, NULL, 'M',
	  "the same as a hexadecimal mask", "MASK" },
	{ "buffer-size", 'b', POPT_ARG_STRING, NULL, 'b',
	  "each CPU's buffer, in KiB or as in 64M", "SIZE" },
	{ "clock", 'C', POPT_ARG_STRING, &given.clock, 0,
	  "time events by this clock (default mono)", "CLOCK" },
	{ "option", 'O', POPT_ARG_STRING, NULL, 'O',
	  "set an option of ftrace, or with 'no' before it clear it",
	  "OPTION" },
	{ "dry-run", 0, POPT_ARG_NONE, &given.dry_run, 0,
	  "show what would be switched on, and do nothing", NULL },
	{ "quiet", 'q', POPT_ARG_NONE, &given.quiet, 0,
	  "tell only of errors and losses", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, event_table, 0, "Events:", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, function_table, 0,
	  "Functions:", NULL },
	POPT_TABLEEND
};

static struct poptOption instruction_table[] = {
	{ "all-cpus", 'a', POPT_ARG_NONE, &given.all_cpus, 0,
	  "trace all that runs, and not only the command", NULL },
	{ "snapshot", 'S', POPT_ARG_NONE, &given.snapshot, 0,
	  "keep only the last stretch before each SIGUSR2 and the end", NULL },
	POPT_TABLEEND
};

static const struct poptOption record_table[] = {
	{ "output", 'o', POPT_ARG_STRING, &given.target.output, 0,
	  "write FILE (default " TRACE_DEFAULT_FILE ")", "FILE" },
	OP_CLI_ALIAS("output-file", POPT_ARG_STRING, &given.target.output),
	{ "only-command", 'F', POPT_ARG_NONE, &state.only_command, 0,
	  "trace only the command, and not the whole system", NULL },
	{ "duration", 0, POPT_ARG_STRING, NULL, DURATION,
	  "trace for this long, as in 2 or 250ms", "TIME" },
	{ "profile", 0, POPT_ARG_NONE, &given.profile, 0,
	  "take samples with stacks too, into FILE.profile", NULL },
	{ "no-filter", 0, POPT_ARG_NONE, &given.trace_self, 0,
	  "trace the threads that write the file too", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, common_table, 0, NULL, NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, instruction_table, 0,
	  "Instructions, with -e intel_pt/TERMS/ and perhaps -l FUNCTION[@FILE]:",
	  NULL },
	OP_CLI_HELP_FROM(op_cli_help_without_v),
	OP_CLI_EXAMPLES(
		"\n  sudo optrace record -e sched -F -c make"
		"\n  sudo optrace record -e raw_syscalls:sys_exit -f 'ret < 0' -P 1234"
		"\n  sudo optrace record -p function_graph -g vfs_read -F cat /etc/hostname"),
	POPT_TABLEEND
};

static const struct poptOption start_table[] = {
	{ "name", 'B', POPT_ARG_STRING, &given.name, 0,
	  "name this flight recorder, so that several can run", "NAME" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, common_table, 0, NULL, NULL },
	OP_CLI_HELP_FROM(op_cli_help_without_v),
	OP_CLI_EXAMPLES("\n  sudo optrace start -e sched -e irq -b 16M"
			"\n  sudo optrace snapshot -o incident.dat"
			"\n  sudo optrace stop"),
	POPT_TABLEEND
};

struct op_error *trace_request_parse(int argc, const char **argv,
				     bool for_start, struct trace_request *ret)
{
	op_auto(popt) poptContext context = poptGetContext(
		NULL, argc, argv, for_start ? start_table : record_table,
		POPT_CONTEXT_POSIXMEHARDER);

	poptSetOtherOptionHelp(context,
			       for_start ? "[OPTION...]" :
					   "[OPTION...] [COMMAND [ARG...]]");
	given = (struct trace_request){};
	state = (struct parser){ .options = &given };
	struct op_error *err = read_words(&state, context, for_start);

	*ret = given;
	return err;
}

void trace_request_clear(struct trace_request *options)
{
	free(options->target.output);
	free(options->target.command);
	op_vector_clear(&options->target.pids);
	op_vector_clear(&options->target.cpus);
	op_for_each (choice, &options->choices) {
		free(choice->text);
		free(choice->filter);
		op_texts_clear(&choice->triggers);
	}
	op_vector_clear(&options->choices);
	free(options->tracer);
	free(options->clock);
	free(options->name);
	op_texts_clear(&options->functions);
	op_texts_clear(&options->not_functions);
	op_texts_clear(&options->graph_functions);
	op_texts_clear(&options->switches);
}
