#include "pp/top/top_options.h"

#include "libop/unwind/op_cpu.h"
#include "libutil/op_time.h"
#include "libutil/op_units.h"
#include "pp/pp_functions.h"

enum {
	/* The default rate falls on a large machine, whose cost would not. */
	FASTEST_DEFAULT = 997,
	SLOWEST_DEFAULT = 97,
	SAMPLES_A_SECOND = 8000,
};

static struct {
	char **pids, **events, *cgroup, *frequency;
	char *by, *window, *demangle, **search_dirs, **base_dirs;
	int no_callgraph, callgraph, browse, totals, intel;
} given;

static struct poptOption recording_table[] = {
	{ "pid", 'p', POPT_ARG_ARGV, &given.pids, 0,
	  "watch these processes and their descendants", "LIST" },
	{ "cgroup", 0, POPT_ARG_STRING, &given.cgroup, 0,
	  "watch the cgroup with this directory", "PATH" },
	{ "events", 'e', POPT_ARG_ARGV, &given.events, 0,
	  "sample these events, as operf does", "LIST" },
	OP_CLI_ALIAS("event", POPT_ARG_ARGV, &given.events),
	{ "frequency", 'F', POPT_ARG_STRING, &given.frequency, 0,
	  "samples a second on each CPU (default: up to 997)", "HZ" },
	{ "no-callgraph", 0, POPT_ARG_NONE, &given.no_callgraph, 0,
	  "take no call stacks, which costs less", NULL },
	{ "callgraph", 'g', POPT_ARG_NONE, &given.callgraph, 0,
	  "take them, which is the default", NULL },
	POPT_TABLEEND
};

static const struct poptOption table[] = {
	{ "browse", 'b', POPT_ARG_NONE, &given.browse, 0,
	  "show the session that opreport would, rather than record", NULL },
	{ "by", 0, POPT_ARG_STRING, &given.by, 0,
	  "begin with function, image, process, thread or cgroup", "WHAT" },
	{ "window", 'w', POPT_ARG_STRING, &given.window, 0,
	  "how far to look back, as in 30s, or all", "TIME" },
	{ "total", 't', POPT_ARG_NONE, &given.totals, 0,
	  "rank functions together with what they call", NULL },
	{ "demangle", 'D', POPT_ARG_STRING, &given.demangle, 0,
	  "none, normal (default) or smart", "STYLE" },
	{ "search-dirs", 0, POPT_ARG_ARGV, &given.search_dirs, 0,
	  "where to look for sources", "DIRS" },
	{ "base-dirs", 0, POPT_ARG_ARGV, &given.base_dirs, 0,
	  "prefixes to take off the paths of sources first", "DIRS" },
	{ "intel", 0, POPT_ARG_NONE, &given.intel, 0,
	  "show x86 code in Intel's syntax", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, recording_table, 0,
	  "Recording (default: the whole system):", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_common_options, 0,
	  "Common options:", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES("\n  sudo optop"
			"\n  optop -- make -j8"
			"\n  optop --history time:03:10..03:15"),
	POPT_TABLEEND
};

static const struct pp_word axes[] = {
	{ "function", TOP_FUNCTION }, { "image", TOP_IMAGE },
	{ "process", TOP_PROCESS },   { "thread", TOP_THREAD },
	{ "cgroup", TOP_CGROUP },     { "tgid", TOP_PROCESS },
	{ "tid", TOP_THREAD },	      {},
};

static struct op_error *parse_window(struct top_options *options)
{
	options->everything = given.window && !strcasecmp(given.window, "all");
	if (!given.window || options->everything)
		return NULL;
	struct op_error *err =
		op_parse_duration(given.window, &options->window);

	if (err)
		return op_error_wrap(err, "--window");
	if (options->window < OP_SECOND)
		return op_error_new(OP_ERROR_USAGE,
				    "--window must be at least 1s, or all");
	return NULL;
}

static struct op_error *parse_display(struct top_options *options)
{
	struct top_code_options *code = &options->code;
	uint32_t axis = 0;

	OP_TRY(pp_parse_word("--by", given.by ?: "function", axes, &axis));
	OP_TRY(pp_parse_demangling(given.demangle, &options->style));
	options->axis = axis;
	options->totals = given.totals;
	code->search = &options->source.search;
	code->notifier = &options->source.query.notifier;
	code->sources.root = options->source.search.root;
	OP_TRY(op_texts_split_all(&code->sources.search_dirs,
				  given.search_dirs));
	OP_TRY(op_texts_split_all(&code->sources.base_dirs, given.base_dirs));
	if (given.intel)
		OP_TRY(op_texts_add(&code->style.options, "intel"));
	return parse_window(options);
}

static struct op_error *parse_events(struct op_recording_options *recording)
{
	struct op_events *events = &recording->settings.events;
	uint64_t share =
		SAMPLES_A_SECOND / OP_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	uint64_t hertz = FASTEST_DEFAULT;

	/* Odd, so as not to keep step with a timer. */
	if (!recording->command && !given.pids && share < hertz)
		hertz = OP_MAX(share | 1, SLOWEST_DEFAULT);
	return op_events_choose(events, given.events, given.frequency, hertz);
}

static struct op_error *parse_target(struct op_recording_options *recording)
{
	for (char **list = given.pids; list && *list; list++)
		OP_TRY(op_cli_read_ranges("--pid", *list, OP_PID_LIMIT,
					  &recording->pids));
	if (given.pids && recording->command)
		return op_error_new(
			OP_ERROR_USAGE,
			"give either --pid with a process's id, or a command");
	if (recording->command && !*recording->command)
		return op_error_new(OP_ERROR_USAGE, "give a command after --");
	if (given.cgroup)
		recording->cgroup =
			realpath(given.cgroup, NULL) ?: strdup(given.cgroup);
	recording->settings.target = strdup("for optop");
	return recording->settings.target &&
			       (recording->cgroup || !given.cgroup) ?
		       NULL :
		       op_error_nomem();
}

static struct op_error *parse_recording(struct top_options *options)
{
	struct op_collector_settings *settings = &options->recording.settings;

	if (!given.no_callgraph && op_cpu_sampled_registers())
		settings->max_depth = OP_MAX_DEPTH;
	op_for_each (dir, &options->source.search.debug_dirs) {
		op_auto(free) char *path = realpath(*dir, NULL);

		OP_TRY(op_texts_add(&settings->search.debug_dirs, "%s",
				    path ?: *dir));
	}
	OP_TRY(parse_target(&options->recording));
	return parse_events(&options->recording);
}

static struct op_error *choose_source(struct top_options *options)
{
	const struct pp_source *source = &options->source;

	options->browses = given.browse || !source->default_dir ||
			   source->query.spec.words.count;
	if (!options->browses)
		return parse_recording(options);
	if (!options->recording.command && !given.pids && !given.cgroup &&
	    !given.events && !given.frequency && !given.no_callgraph)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "cannot both record and show a stored session"),
		"put a command after --, and narrow a session with tgid:, cgroup: or event:");
}

/* As in top, -p is for processes here. */
static void take_short_name(char letter)
{
	for (struct poptOption *option = pp_common_options; option->longName;
	     option++)
		if (option->shortName == letter)
			option->shortName = 0;
}

struct op_error *top_parse(int argc, const char **argv,
			   struct top_options *options)
{
	int ours = 1;

	while (ours < argc && strcmp(argv[ours], "--") != 0)
		ours++;
	if (ours < argc)
		options->recording.command = argv + ours + 1;
	take_short_name('p');
	op_auto(popt) poptContext context =
		poptGetContext(NULL, ours, argv, table, 0);

	poptSetOtherOptionHelp(
		context,
		"[OPTION...] [SPECIFICATION... | -- COMMAND [ARG...]]");
	OP_TRY(pp_source_parse(&options->source, context));
	OP_TRY(parse_display(options));
	return choose_source(options);
}

void top_options_clear(struct top_options *options)
{
	pp_source_clear(&options->source);
	op_recording_options_clear(&options->recording);
	op_texts_clear(&options->code.sources.search_dirs);
	op_texts_clear(&options->code.sources.base_dirs);
	op_texts_clear(&options->code.style.options);
}
