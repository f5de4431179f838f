#include "pp/opreport_given.h"

#include "pp/pp_places.h"

struct opreport_given opreport_given;

const struct poptOption opreport_table[] = {
	{ "symbols", 'l', POPT_ARG_NONE, &opreport_given.symbols, 0,
	  "show a row per function, not per binary", NULL },
	{ "details", 'd', POPT_ARG_NONE, &opreport_given.details, 0,
	  "also show each sampled address; implies -l -w", NULL },
	{ "debug-info", 'g', POPT_ARG_NONE, &opreport_given.debug_info, 0,
	  "show source files and lines; implies -l", NULL },
	{ "inline", 0, POPT_ARG_NONE, &opreport_given.inlines, 0,
	  "credit inlined functions, not those that hold them; implies -l",
	  NULL },
	{ "callgraph", 'c', POPT_ARG_NONE, &opreport_given.callgraph, 0,
	  "show each function's callers and callees", NULL },
	{ "tree", 0, POPT_ARG_NONE, &opreport_given.tree, 0,
	  "show the tree of calls, from the outermost function down", NULL },
	{ "inverted", 0, POPT_ARG_NONE, &opreport_given.inverted, 0,
	  "start the tree at the sampled functions; implies --tree", NULL },
	{ "focus", 0, POPT_ARG_ARGV, &opreport_given.focus, 0,
	  "count only stacks with such a function; may repeat", "GLOB" },
	{ "ignore", 0, POPT_ARG_ARGV, &opreport_given.ignore, 0,
	  "leave out stacks with such a function; may repeat", "GLOB" },
	{ "off-cpu", 0, POPT_ARG_NONE, &opreport_given.off_cpu, 0,
	  "show where threads waited; record with operf --off-cpu", NULL },
	{ "wall", 0, POPT_ARG_NONE, &opreport_given.wall, 0,
	  "show running and waiting time together", NULL },
	{ "fleet", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL,
	  OPREPORT_AT_FLEET,
	  "read what oppush sent to this ClickHouse server (default: $" PP_FLEET_URL
	  "); choose with host:GLOB and label:KEY=GLOB",
	  "URL" },
	{ "by", 0, POPT_ARG_STRING, &opreport_given.by, 0,
	  "group by comm, tgid, tid, cgroup, unit, container, cpu, time[:STEP], host or label:KEY",
	  "KEYS" },
	{ "compare", 0, POPT_ARG_NONE, &opreport_given.compare,
	  OPREPORT_AT_COMPARE,
	  "show how costs changed from OLD to NEW, the next two words: session directories or names, comma lists of repeated runs, or time:, host: or label: words",
	  NULL },
	{ "fail-above", 0, POPT_ARG_STRING, &opreport_given.fail_above, 0,
	  "exit with 2 if a function or the total rose by more, and beyond noise",
	  "PERCENT" },
	{ "per", 0, POPT_ARG_STRING, &opreport_given.per, 0,
	  "compare costs per run (default) or per second (default for time ranges)",
	  "UNIT" },
	{ "stats", 0, POPT_ARG_NONE, &opreport_given.stats, 0,
	  "account for every sample, and explain every missing name", NULL },
	{ "show-address", 'w', POPT_ARG_NONE, &opreport_given.show_address, 0,
	  "show each function's address; implies -l", NULL },
	{ "accumulated", 'a', POPT_ARG_NONE, &opreport_given.accumulated, 0,
	  "show running totals; implies -l", NULL },
	{ "sort", 's', POPT_ARG_STRING, &opreport_given.sort, 0,
	  "sample, image, app-name, symbol, debug or vma", "KEYS" },
	{ "reverse-sort", 'r', POPT_ARG_NONE, &opreport_given.reverse, 0,
	  "reverse the order", NULL },
	{ "global-percent", '%', POPT_ARG_NONE, &opreport_given.global_percent,
	  0, "show nested rows as shares of all samples", NULL },
	{ "long-filenames", 'f', POPT_ARG_NONE, &opreport_given.long_filenames,
	  0, "show full paths", NULL },
	{ "no-header", 'n', POPT_ARG_NONE, &opreport_given.no_header, 0,
	  "leave out the header and the column titles", NULL },
	{ "format", 0, POPT_ARG_STRING, &opreport_given.format, 0,
	  "text (default), xml, json, csv, folded, pprof, callgrind or html",
	  "FORMAT" },
	{ "xml", 'X', POPT_ARG_NONE, &opreport_given.xml, 0,
	  "the same as --format=xml; implies -l -f", NULL },
	{ "output-file", 'o', POPT_ARG_STRING, &opreport_given.output_file, 0,
	  "write the report to this file", "FILE" },
	OP_CLI_ALIAS("output", POPT_ARG_STRING, &opreport_given.output_file),
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_function_options, 0,
	  "Choosing functions:", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_common_options, 0,
	  "Common options:", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES("\n  opreport --symbols --threshold=1"
			"\n  opreport --tree --threshold=2"
			"\n  opreport --format=html -o profile.html"
			"\n  opreport --compare previous current"
			"\n  opreport --history time:03:12 --by=unit"),
	POPT_TABLEEND
};

static const char *const conflicts[][2] = {
	{ "--callgraph", "--details" },	   { "--inverted", "--callgraph" },
	{ "--inverted", "--details" },	   { "--inverted", "--show-address" },
	{ "--inverted", "--accumulated" }, { "--tree", "--callgraph" },
	{ "--tree", "--details" },	   { "--tree", "--show-address" },
	{ "--tree", "--accumulated" },	   { "--stats", "--by" },
	{ "--wall", "--off-cpu" },
};

/* @name, with its two dashes, is --threshold or an option in the table. */
static bool is_given(const char *name)
{
	if (!strcmp(name, "--threshold"))
		return pp_functions.threshold != NULL;
	for (const struct poptOption *option = opreport_table; option->longName;
	     option++)
		if (!strcmp(option->longName, name + 2))
			return option->argInfo == POPT_ARG_NONE ?
				       *(int *)option->arg != 0 :
				       *(void **)option->arg != NULL;
	return false;
}

static struct op_error *check_format(const struct op_output_format *format)
{
	bool is_xml = !strcmp(format->name, "xml");

	if (opreport_given.xml && !is_xml)
		return op_error_new(
			OP_ERROR_USAGE,
			"--xml cannot be used with another --format");
	for (const char *const *name = format->refuses; name && *name; name++)
		if (is_given(*name))
			return op_error_new(
				OP_ERROR_USAGE, "--%s%s cannot be used with %s",
				is_xml ? "" : "format=", format->name, *name);
	if (format->traits & OP_FORMAT_BINARY && !opreport_given.output_file &&
	    isatty(STDOUT_FILENO))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"--format=%s is binary, and is not written to a terminal",
				format->name),
			"name a file with -o, or redirect the output");
	return NULL;
}

struct op_error *opreport_check_conflicts(const struct op_output_format *format)
{
	OP_TRY(check_format(format));
	for (size_t i = 0; i < OP_COUNT_OF(conflicts); i++)
		if (is_given(conflicts[i][0]) && is_given(conflicts[i][1]))
			return op_error_new(OP_ERROR_USAGE,
					    "%s cannot be used with %s",
					    conflicts[i][0], conflicts[i][1]);
	return NULL;
}

struct op_error *opreport_check_comparison(bool diffs_shares)
{
	static const struct {
		const char *name;
		bool fits_shares;
	} misfits[] = {
		{ "--details", false },	   { "--callgraph", false },
		{ "--tree", false },	   { "--inverted", false },
		{ "--by", false },	   { "--stats", false },
		{ "--debug-info", true },  { "--show-address", true },
		{ "--accumulated", true },
	};

	for (size_t i = 0; i < OP_COUNT_OF(misfits); i++)
		if (is_given(misfits[i].name) &&
		    !(diffs_shares && misfits[i].fits_shares))
			return op_error_new(OP_ERROR_USAGE,
					    "%s cannot be used in a comparison",
					    misfits[i].name);
	return NULL;
}
