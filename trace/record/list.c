/* optrace list: what this kernel can trace. */
#include <regex.h>
#include <string.h>

#include "events/op_event_names.h"
#include "trace/commands.h"
#include "trace/record/control.h"
#include "trace/record/names.h"

static struct {
	int events, formats, systems, tracers, options, functions, clocks;
} given;

static const struct poptOption table[] = {
	{ "events", 'e', POPT_ARG_NONE, &given.events, 0,
	  "events, as SYSTEM:NAME", NULL },
	{ "fields", 'F', POPT_ARG_NONE, &given.formats, 0,
	  "events with their fields", NULL },
	{ "systems", 's', POPT_ARG_NONE, &given.systems, 0, "systems of events",
	  NULL },
	{ "tracers", 't', POPT_ARG_NONE, &given.tracers, 0, "tracers", NULL },
	{ NULL, 'p', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, &given.tracers, 0,
	  NULL, NULL },
	{ "functions", 'f', POPT_ARG_NONE, &given.functions, 0,
	  "functions that can be traced", NULL },
	{ "options", 'o', POPT_ARG_NONE, &given.options, 0,
	  "options, for record -O", NULL },
	{ "clocks", 'C', POPT_ARG_NONE, &given.clocks, 0,
	  "clocks, for record -C", NULL },
	OP_CLI_HELP_FROM(op_cli_help_without_v),
	OP_CLI_EXAMPLES("\n  sudo optrace list -e sched"
			"\n  sudo optrace list --tracers"),
	POPT_TABLEEND
};

/* As in trace-cmd, a regular expression for any part of a name. */
static struct op_error *search(const struct op_texts *names,
			       const char *pattern, struct op_numbers *found)
{
	struct op_error *err = NULL;
	regex_t expression;

	if (regcomp(&expression, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return NULL;
	for (size_t i = 0; i < names->count && !err; i++)
		if (!regexec(&expression, names->items[i], 0, NULL, 0))
			err = op_vector_push(found, i);
	regfree(&expression);
	return err;
}

static struct op_error *print_fields(char *event)
{
	const char *system = strsep(&event, ":");
	op_auto(free) char *format =
		tracefs_event_file_read(NULL, system, event, "format", NULL);

	for (char *rest = format, *line; (line = strsep(&rest, "\n"));)
		if (op_starts_with(line, "\tfield:"))
			puts(line);
	return format ? NULL :
			op_error_new(OP_ERROR_MISSING,
				     "cannot read the fields of %s", event);
}

static struct op_error *list_events(const char *pattern)
{
	op_auto(texts) struct op_texts events = {};
	op_auto(vector) struct op_numbers found = {};

	OP_TRY(op_list_tracepoints(&events));
	OP_TRY(trace_match_events(&events, pattern ?: "all", &found));
	if (pattern && !found.count)
		OP_TRY(search(&events, pattern, &found));
	if (pattern && !found.count)
		return trace_unknown_event(&events, pattern);
	op_for_each (event, &found) {
		puts(events.items[*event]);
		if (given.formats)
			OP_TRY(print_fields(events.items[*event]));
	}
	return NULL;
}

static struct op_error *list_functions(const char *pattern)
{
	op_auto(texts) struct op_texts functions = {};
	op_auto(vector) struct op_numbers found = {};

	OP_TRY(trace_list_functions(&functions));
	for (size_t i = 0; i < functions.count; i++)
		if (!pattern ||
		    trace_function_matches(pattern, functions.items[i]))
			OP_TRY(op_vector_push(&found, i));
	if (pattern && !found.count)
		OP_TRY(search(&functions, pattern, &found));
	if (pattern && !found.count)
		return trace_unknown_function(pattern);
	op_for_each (function, &found)
		puts(functions.items[*function]);
	return NULL;
}

static struct op_error *list_systems(void)
{
	op_auto(texts) struct op_texts events = {};
	const char *last = "";

	OP_TRY(op_list_tracepoints(&events));
	op_for_each (event, &events) {
		*strchrnul(*event, ':') = '\0';
		if (strcmp(*event, last))
			puts(*event);
		last = *event;
	}
	return NULL;
}

static struct op_error *list_words(const char *file)
{
	op_auto(texts) struct op_texts words = {};

	OP_TRY(trace_fs_get_list(NULL, file, " []\n", &words));
	op_for_each (word, &words)
		puts(*word);
	return NULL;
}

static struct op_error *list_overview(void)
{
	puts("events:");
	OP_TRY(list_events(NULL));
	puts("\ntracers:");
	OP_TRY(list_words("available_tracers"));
	puts("\noptions:");
	return list_words("trace_options");
}

static struct op_error *list(const char *pattern)
{
	bool others = given.systems || given.tracers || given.options ||
		      given.functions || given.clocks;

	if (given.events || given.formats || (pattern && !others))
		OP_TRY(list_events(pattern));
	else if (!others)
		return list_overview();
	if (given.systems)
		OP_TRY(list_systems());
	if (given.tracers)
		OP_TRY(list_words("available_tracers"));
	if (given.options)
		OP_TRY(list_words("trace_options"));
	if (given.clocks)
		OP_TRY(list_words("trace_clock"));
	return given.functions ? list_functions(pattern) : NULL;
}

struct op_error *trace_command_list(int argc, const char **argv, int *status)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);

	poptSetOtherOptionHelp(context, "[OPTION...] [PATTERN]");
	int code = poptGetNextOpt(context);

	(void)status;
	if (code < -1)
		return op_cli_option_error(context, code);
	const char *pattern = poptGetArg(context);

	if (poptPeekArg(context))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "list takes one pattern"),
			"quote it, so that the shell leaves it alone");
	OP_TRY(trace_control_open());
	return list(pattern);
}
