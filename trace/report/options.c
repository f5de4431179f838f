#include "trace/report/options.h"

#include <errno.h>

#include "libutil/op_cli.h"
#include "libutil/op_file.h"
#include "trace/report/dat.h"

enum {
	OPTION_CPU = 256,
	OPTION_COMM,
	OPTION_DEBUG_DIR,
	OPTION_VIEW, /* and an enum trace_view */
	MOST_TIDS = OP_PID_LIMIT + 1
};

static struct op_error *add_rule(struct trace_options *options,
				 const char *events, size_t length)
{
	OP_TRY(op_vector_reserve(&options->rules, 1));
	struct trace_rule rule = { strndup(events, length), NULL,
				   options->negating };

	options->rules.items[options->rules.count++] = rule;
	return rule.events ? NULL : op_error_nomem();
}

static struct op_error *add_condition(struct trace_rules *rules,
				      const char *text)
{
	if (!rules->count || rules->items[rules->count - 1].condition)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "each -f must follow its own -e"),
			"write it like -e sched_switch -f 'prev_pid == 1 && next_pid != 0'");
	char *copy = rules->items[rules->count - 1].condition = strdup(text);

	return copy ? NULL : op_error_nomem();
}

/* "EVENTS: CONDITION". A colon within the names is followed by no operator. */
static struct op_error *add_filter(struct trace_options *options,
				   const char *text)
{
	size_t names = strcspn(text, "=!<>&|~(\"'");
	const char *colon = text[names] ? memrchr(text, ':', names) : NULL;

	if (!text[names])
		return add_rule(options, text, names);
	OP_TRY(colon ? add_rule(options, text, colon - text) :
		       add_rule(options, "*", 1));
	return add_condition(&options->rules, colon ? colon + 1 : text);
}

static struct op_error *set_input(struct trace_options *options,
				  const char *path)
{
	if (options->input)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "\"%s\" would be a second trace", path),
			"give one file, and quote filters");
	options->input = strdup(path);
	return options->input ? NULL : op_error_nomem();
}

static struct op_error *set_view(struct trace_options *options,
				 enum trace_view view)
{
	if (options->view && options->view != view)
		return op_error_new(
			OP_ERROR_USAGE,
			"give only one of --insn, --calls, --branches and --packets");
	options->view = view;
	return NULL;
}

static struct op_error *check_places(const struct op_search *search)
{
	op_for_each (path, &search->image_paths)
		OP_TRY(op_require_directory("--image-path", *path));
	op_for_each (path, &search->debug_dirs)
		OP_TRY(op_require_directory("--debug-dir", *path));
	return search->root ? op_require_directory("--root", search->root) :
			      NULL;
}

static struct op_error *take_option(struct trace_options *options, int code,
				    const char *value)
{
	struct trace_choice *choice = &options->choice;

	switch (code) {
	case 'i':
		return set_input(options, value);
	case 'w':
		free(options->summary_name);
		options->summary_name = strdup("sched");
		return options->summary_name ? NULL : op_error_nomem();
	case 'e':
		return add_rule(options, value, strlen(value));
	case 'f':
		return add_condition(&options->rules, value);
	case 'F':
		return add_filter(options, value);
	case 'P':
		return op_cli_read_ranges("--pid", value, MOST_TIDS,
					  &choice->tids);
	case OPTION_CPU:
		return op_cli_read_ranges("--cpu", value, TRACE_MOST_CPUS,
					  &choice->cpus);
	case OPTION_COMM:
		return op_texts_split(&choice->comms, value);
	case 'g':
		return op_texts_split(&options->functions, value);
	case 'p':
		return op_texts_split(&options->search.image_paths, value);
	case OPTION_DEBUG_DIR:
		return op_texts_add(&options->search.debug_dirs, "%s", value);
	default:
		return set_view(options, code - OPTION_VIEW);
	}
}

static struct op_error *choose_format(struct trace_options *options)
{
	const char *name = options->format_name ?: "text";
	bool is_text = !strcasecmp(name, "text");

	if (options->view && options->view != TRACE_VIEW_CALLS &&
	    (!is_text || options->summary_name))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"--insn, --branches and --packets are written as text only"),
			"leave them out to get the calls in another form");
	OP_TRY(trace_find_format(
		options->view == TRACE_VIEW_CALLS && is_text ? "graph" : name,
		&options->format));
	if (options->format->directory && !options->output)
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "--format=%s writes a folder",
						  name),
				     "name it with -o");
	if (!options->summary_name)
		return NULL;
	options->style.json = !strcasecmp(name, "json");
	if (!options->style.json && !is_text)
		return op_error_new(
			OP_ERROR_USAGE,
			"a summary is written as text or json, not %s", name);
	if (options->rules.count)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"a summary needs all events, so -e and -F do not apply"),
			"narrow it with --pid, --comm, --cpu or --time");
	return trace_find_summary(options->summary_name, &options->format);
}

struct op_error *trace_options_parse(int argc, const char **argv,
				     struct trace_options *options)
{
	struct trace_style *style = &options->style;
	const struct poptOption instructions[] = {
		{ "insn", 0, POPT_ARG_NONE, NULL,
		  OPTION_VIEW + TRACE_VIEW_INSTRUCTIONS,
		  "each instruction, with its disassembly", NULL },
		{ "calls", 0, POPT_ARG_NONE, NULL,
		  OPTION_VIEW + TRACE_VIEW_CALLS,
		  "calls, indented, with durations (the default)", NULL },
		{ "branches", 0, POPT_ARG_NONE, NULL,
		  OPTION_VIEW + TRACE_VIEW_BRANCHES,
		  "each branch that was taken", NULL },
		{ "packets", 0, POPT_ARG_NONE, NULL,
		  OPTION_VIEW + TRACE_VIEW_PACKETS,
		  "the packets as the CPU wrote them", NULL },
		{ "graph-function", 'g', POPT_ARG_STRING, NULL, 'g',
		  "only these functions and all that they call", "GLOBS" },
		{ "image-path", 'p', POPT_ARG_STRING, NULL, 'p',
		  "trees to search for the binaries that ran", "DIRS" },
		{ "root", 0, POPT_ARG_STRING, &options->search.root, 0,
		  "another file system root in which to find binaries", "DIR" },
		{ "debug-dir", 0, POPT_ARG_STRING, NULL, OPTION_DEBUG_DIR,
		  "a tree laid out like /usr/lib/debug; may repeat", "DIR" },
		POPT_TABLEEND
	};
	const struct poptOption table[] = {
		{ "input", 'i', POPT_ARG_STRING, NULL, 'i',
		  "read this file, not trace.dat", "FILE" },
		{ "output", 'o', POPT_ARG_STRING, &options->output, 0,
		  "write here, not to standard output", "FILE" },
		OP_CLI_ALIAS("output-file", POPT_ARG_STRING, &options->output),
		{ "format", 0, POPT_ARG_STRING, &options->format_name, 0,
		  "text, json, graph, html, chrome or ctf", "FORMAT" },
		{ "summary", 0, POPT_ARG_STRING, &options->summary_name, 0,
		  "a row for each task or function", "sched|functions" },
		{ "wakeups", 'w', POPT_ARG_NONE, NULL, 'w',
		  "the same as --summary=sched", NULL },
		{ "event", 'e', POPT_ARG_STRING, NULL, 'e',
		  "only these events, by subsystem, name or glob", "EVENTS" },
		{ "events", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL,
		  'e', NULL, NULL },
		{ "where", 'f', POPT_ARG_STRING, NULL, 'f',
		  "of the last -e, only those that meet this", "CONDITION" },
		{ "filter", 'F', POPT_ARG_STRING, NULL, 'F', "-e and -f in one",
		  "'EVENTS: CONDITION'" },
		{ "invert", 'v', POPT_ARG_NONE, &options->negating, 0,
		  "leave out what each later -e and -F matches", NULL },
		{ "pid", 'P', POPT_ARG_STRING, NULL, 'P', "only these tasks",
		  "LIST" },
		{ "comm", 0, POPT_ARG_STRING, NULL, OPTION_COMM,
		  "only tasks of these names", "GLOBS" },
		{ "cpu", 0, POPT_ARG_STRING, NULL, OPTION_CPU,
		  "only these CPUs, as in 0,2-5", "LIST" },
		{ "time", 0, POPT_ARG_STRING, &options->time, 0,
		  "only this time, as in 812.5..812.6, +1s..+2s or end-10ms",
		  "RANGE" },
		{ "nanoseconds", 't', POPT_ARG_NONE, &style->nanoseconds, 0,
		  "do not round times to microseconds", NULL },
		{ "latency", 'l', POPT_ARG_NONE, &style->latency, 0,
		  "show the interrupt and preemption state", NULL },
		{ "raw", 'R', POPT_ARG_NONE, &style->raw, 0,
		  "show fields, not the event's own layout", NULL },
		{ "no-plugins", 'N', POPT_ARG_NONE, &style->no_plugins, 0,
		  "lay events out as the kernel does", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)instructions, 0,
		  "Instruction traces (Intel PT):", NULL },
		OP_CLI_HELP_FROM(op_cli_help_without_v),
		OP_CLI_EXAMPLES(
			"\n  optrace report -e sys_exit -f 'ret < 0' --comm=nginx"
			"\n  optrace report --summary=sched"
			"\n  optrace report --format=html -o trace.html"),
		POPT_TABLEEND
	};
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);
	int code;

	options->choice.begin = INT64_MIN;
	options->choice.end = INT64_MAX;
	poptSetOtherOptionHelp(context, "[OPTION...] [FILE]");
	while ((code = poptGetNextOpt(context)) > 0) {
		op_auto(free) char *value = poptGetOptArg(context);

		OP_TRY(take_option(options, code, value));
	}
	if (code < -1)
		return op_cli_option_error(context, code);
	for (const char *word; (word = poptGetArg(context));)
		OP_TRY(set_input(options, word));
	OP_TRY(check_places(&options->search));
	return choose_format(options);
}

void trace_options_clear(struct trace_options *options)
{
	free(options->input);
	free(options->output);
	free(options->time);
	free(options->format_name);
	free(options->summary_name);
	op_texts_clear(&options->functions);
	op_search_clear(&options->search);
	trace_choice_clear(&options->choice);
	op_for_each (rule, &options->rules) {
		free(rule->events);
		free(rule->condition);
	}
	op_vector_clear(&options->rules);
}
