#include "pp/opreport_options.h"

#include "pp/pp_functions.h"

static struct {
	int symbols, details, show_address, accumulated, reverse;
	int global_percent, long_filenames, no_header, stats;
	int debug_info, inlines, xml, callgraph, tree, inverted;
	char **focus, **ignore;
	char *sort, *output_file, *format;
} given;

static const struct poptOption table[] = {
	{ "symbols", 'l', POPT_ARG_NONE, &given.symbols, 0,
	  "show a row per function, not per binary", NULL },
	{ "details", 'd', POPT_ARG_NONE, &given.details, 0,
	  "also show each sampled address; implies -l -w", NULL },
	{ "debug-info", 'g', POPT_ARG_NONE, &given.debug_info, 0,
	  "show source files and lines", NULL },
	{ "inline", 0, POPT_ARG_NONE, &given.inlines, 0,
	  "credit inlined functions, not those that hold them; implies -l",
	  NULL },
	{ "callgraph", 'c', POPT_ARG_NONE, &given.callgraph, 0,
	  "show each function's callers and callees", NULL },
	{ "tree", 0, POPT_ARG_NONE, &given.tree, 0,
	  "show the tree of calls, from the outermost function down", NULL },
	{ "inverted", 0, POPT_ARG_NONE, &given.inverted, 0,
	  "start the tree at the sampled functions; implies --tree", NULL },
	{ "focus", 0, POPT_ARG_ARGV, &given.focus, 0,
	  "count only stacks with such a function; may repeat", "GLOB" },
	{ "ignore", 0, POPT_ARG_ARGV, &given.ignore, 0,
	  "leave out stacks with such a function; may repeat", "GLOB" },
	{ "stats", 0, POPT_ARG_NONE, &given.stats, 0,
	  "account for every sample, and explain every missing name", NULL },
	{ "show-address", 'w', POPT_ARG_NONE, &given.show_address, 0,
	  "show each function's address", NULL },
	{ "accumulated", 'a', POPT_ARG_NONE, &given.accumulated, 0,
	  "show running totals", NULL },
	{ "sort", 's', POPT_ARG_STRING, &given.sort, 0,
	  "sample, image, app-name, symbol, debug or vma", "KEYS" },
	{ "reverse-sort", 'r', POPT_ARG_NONE, &given.reverse, 0,
	  "reverse the order", NULL },
	{ "global-percent", '%', POPT_ARG_NONE, &given.global_percent, 0,
	  "show nested rows as shares of all samples", NULL },
	{ "long-filenames", 'f', POPT_ARG_NONE, &given.long_filenames, 0,
	  "show full paths", NULL },
	{ "no-header", 'n', POPT_ARG_NONE, &given.no_header, 0,
	  "leave out the header and the column titles", NULL },
	{ "format", 0, POPT_ARG_STRING, &given.format, 0,
	  "text (default), xml, json, csv or folded", "FORMAT" },
	{ "xml", 'X', POPT_ARG_NONE, &given.xml, 0,
	  "the same as --format=xml; implies -l -f", NULL },
	{ "output-file", 'o', POPT_ARG_STRING, &given.output_file, 0,
	  "write the report to this file", "FILE" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_function_options, 0,
	  "Choosing functions:", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_common_options, 0,
	  "Common options:", NULL },
	POPT_AUTOHELP POPT_TABLEEND
};

static const struct pp_word sort_keys[] = {
	{ "sample", OP_SORT_SAMPLE },
	{ "image", OP_SORT_IMAGE },
	{ "app-name", OP_SORT_APP_NAME },
	{ "symbol", OP_SORT_SYMBOL },
	{ "debug", OP_SORT_DEBUG },
	{ "vma", OP_SORT_VMA },
	{},
};

static const struct pp_word formats[] = {
	{ "text", OPREPORT_TEXT },     { "xml", OPREPORT_XML },
	{ "json", OPREPORT_JSON },     { "csv", OPREPORT_CSV },
	{ "folded", OPREPORT_FOLDED }, {},
};

static struct op_error *parse_format(struct opreport_options *options)
{
	uint32_t format;

	OP_TRY(pp_parse_word("--format",
			     given.format      ?:
				     given.xml ? "xml" :
						 "text",
			     formats, &format));
	options->format = format;
	given.tree |= given.inverted;
	options->inverted = given.inverted;
	options->shape = given.stats		   ? OPREPORT_STATS :
			 format == OPREPORT_FOLDED ? OPREPORT_STACKS :
			 given.tree		   ? OPREPORT_TREE :
			 given.callgraph	   ? OPREPORT_GRAPH :
						     OPREPORT_FLAT;
	return NULL;
}

/* The first two options that were given and exclude each other. */
static struct op_error *check_conflicts(enum opreport_format format)
{
	const struct given_option {
		const char *name;
		bool given;
	} xml = { "--xml", given.xml || format == OPREPORT_XML },
	  other_format = { "another --format", format != OPREPORT_XML },
	  folded = { "--format=folded", format == OPREPORT_FOLDED },
	  tree = { given.inverted ? "--inverted" : "--tree", given.tree },
	  graph = { "--callgraph", given.callgraph },
	  stats = { "--stats", given.stats },
	  details = { "--details", given.details },
	  lines = { "--debug-info", given.debug_info },
	  address = { "--show-address", given.show_address },
	  sums = { "--accumulated", given.accumulated },
	  global = { "--global-percent", given.global_percent };
	const struct given_option conflicts[][2] = {
		{ xml, other_format }, { xml, tree },	  { xml, stats },
		{ xml, sums },	       { xml, global },	  { graph, details },
		{ tree, graph },       { tree, details }, { tree, address },
		{ tree, sums },	       { folded, tree },  { folded, stats },
		{ folded, details },   { folded, lines }, { folded, address },
		{ folded, sums },
	};

	for (size_t i = 0; i < OP_COUNT_OF(conflicts); i++)
		if (conflicts[i][0].given && conflicts[i][1].given)
			return op_error_new(
				OP_ERROR_USAGE, "%s cannot be used with %s",
				conflicts[i][0].name, conflicts[i][1].name);
	return NULL;
}

static struct op_error *parse_report(struct opreport_options *options)
{
	struct op_report_options *report = &options->report;
	bool xml = options->format == OPREPORT_XML;
	bool symbols = given.symbols || given.inlines || given.callgraph ||
		       given.tree || xml || options->shape == OPREPORT_STACKS;

	report->level = given.details ? OP_REPORT_DETAILS :
			symbols	      ? OP_REPORT_SYMBOLS :
					OP_REPORT_IMAGES;
	report->global_percent = given.global_percent;
	report->reverse = given.reverse;
	report->debug_info = given.debug_info;
	report->inlines = given.inlines;
	report->style.long_filenames = given.long_filenames || xml;
	return pp_parse_words("--sort", given.sort, sort_keys, &report->sort);
}

static struct op_error *add_globs(char **globs, struct op_texts *texts)
{
	for (; globs && *globs; globs++)
		OP_TRY(op_texts_add(texts, "%s", *globs));
	return NULL;
}

static struct op_error *parse_filters(struct opreport_options *options)
{
	struct op_stack_filter *filter = &options->filter;
	struct op_query *query = &options->source.query;
	/* Without a row for each function, these can only choose samples. */
	bool by_stack = options->shape == OPREPORT_TREE ||
			options->shape == OPREPORT_STACKS;

	if (by_stack) {
		struct op_report_options *report = &options->report;

		filter->include = report->include_symbols;
		filter->exclude = report->exclude_symbols;
		report->include_symbols = report->exclude_symbols =
			(struct op_texts){};
	}
	OP_TRY(add_globs(given.focus, &filter->focus));
	OP_TRY(add_globs(given.ignore, &filter->ignore));
	if (by_stack || options->shape == OPREPORT_GRAPH || given.focus ||
	    given.ignore)
		query->keep |= OP_DIMENSION_CALLERS;
	if (options->shape == OPREPORT_STACKS)
		query->keep |= OP_DIMENSION_COMM;
	return NULL;
}

/* Set *@ret to the @count @words with @between them, or to NULL if none. */
static struct op_error *join(char *const *words, size_t count,
			     const char *between, char **ret)
{
	op_auto(vector) struct op_buffer text = {};

	for (size_t i = 0; i < count; i++) {
		const char *after = i + 1 < count ? between : "";

		OP_TRY(op_buffer_append(&text, words[i], strlen(words[i])));
		OP_TRY(op_buffer_append(&text, after, 1));
	}
	*ret = (char *)op_take(&text.items);
	return NULL;
}

static struct op_error *describe_for_xml(int argc, const char **argv,
					 struct opreport_options *options)
{
	const struct op_texts *sessions =
		&options->source.query.spec.texts[OP_TAG_SESSION];
	const struct op_texts *paths = &options->source.search.image_paths;
	struct op_xml_header *xml = &options->xml;
	op_auto(free) char *arguments = NULL;

	if (given.sort)
		op_notify(&op_cli_stderr, "--sort is ignored with --xml");
	options->report.sort.count = 0;
	xml->include_symbols = pp_functions.include;
	xml->exclude_symbols = pp_functions.exclude;
	xml->merge = pp_functions.merge;
	xml->exclude_dependent = pp_functions.exclude_dependent;
	OP_TRY(join(sessions->items, sessions->count, ",", &xml->session));
	OP_TRY(join(paths->items, paths->count, ",", &xml->image_path));
	OP_TRY(join((char *const *)argv + 1, argc - 1, " ", &arguments));
	xml->title = op_format("opreport %s", arguments ?: "");
	return xml->title ? NULL : op_error_nomem();
}

static const char *option_that_needs_symbols(const struct op_numbers *sort)
{
	op_for_each (key, sort)
		if (*key == OP_SORT_VMA)
			return "--sort=vma";
	return given.show_address   ? "--show-address" :
	       given.debug_info	    ? "--debug-info" :
	       given.accumulated    ? "--accumulated" :
	       pp_functions.include ? "--include-symbols" :
	       pp_functions.exclude ? "--exclude-symbols" :
				      NULL;
}

static struct op_error *check_level(const struct op_report_options *report)
{
	const char *option = option_that_needs_symbols(&report->sort);

	if (report->level == OP_REPORT_IMAGES && option)
		return op_error_new(OP_ERROR_USAGE, "%s needs --symbols",
				    option);
	if (report->level == OP_REPORT_SYMBOLS && report->global_percent &&
	    !given.callgraph && !given.tree)
		return op_error_new(
			OP_ERROR_USAGE,
			"--global-percent with --symbols needs --details or --callgraph");
	return NULL;
}

struct op_error *opreport_parse(int argc, const char **argv,
				struct opreport_options *options)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);

	poptSetOtherOptionHelp(context, "[OPTION...] [SPECIFICATION...]");
	OP_TRY(pp_source_parse(&options->source, context));
	if (options->source.done)
		return NULL;
	OP_TRY(parse_format(options));
	OP_TRY(check_conflicts(options->format));
	OP_TRY(pp_functions_parse(&options->source.query, &options->report,
				  false));
	OP_TRY(parse_report(options));
	OP_TRY(parse_filters(options));
	if (options->format == OPREPORT_XML)
		OP_TRY(describe_for_xml(argc, argv, options));
	options->output_file = given.output_file;
	options->layout = (struct op_text_layout){
		.no_header = given.no_header,
		.show_address = given.show_address || given.details,
		.accumulated = given.accumulated,
	};
	return check_level(&options->report);
}

void opreport_options_clear(struct opreport_options *options)
{
	pp_source_clear(&options->source);
	op_texts_clear(&options->report.include_symbols);
	op_texts_clear(&options->report.exclude_symbols);
	op_vector_clear(&options->report.sort);
	op_stack_filter_clear(&options->filter);
	free(options->xml.title);
	free(options->xml.session);
	free(options->xml.image_path);
	op_texts_clear(&options->xml.remarks);
}
