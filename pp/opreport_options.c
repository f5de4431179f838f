#include "pp/opreport_options.h"

#include <math.h>

#include "pp/opreport_given.h"
#include "pp/pp_places.h"

enum {
	SECTIONS = 12 /* slices of time, if each gets a report of its own */
};

static const struct opreport_given *const given = &opreport_given;

static const struct pp_word sort_keys[] = {
	{ "sample", OP_SORT_SAMPLE },
	{ "image", OP_SORT_IMAGE },
	{ "app-name", OP_SORT_APP_NAME },
	{ "symbol", OP_SORT_SYMBOL },
	{ "debug", OP_SORT_DEBUG },
	{ "vma", OP_SORT_VMA },
	{},
};

/* These mean nothing for a row of a whole binary. */
static bool implies_symbols(const struct op_report_options *report)
{
	bool chooses = pp_functions.include || pp_functions.exclude;

	return given->show_address || given->debug_info || given->accumulated ||
	       op_numbers_contain(&report->sort, OP_SORT_VMA) ||
	       (chooses && !given->by);
}

static bool is_by_function(const struct op_output_format *format)
{
	return given->symbols || given->details || given->inlines ||
	       given->callgraph || given->tree || given->inverted ||
	       format->traits & OP_FORMAT_SYMBOLS;
}

static enum op_shape choose_shape(const struct op_output_format *format)
{
	if (given->stats)
		return OP_SHAPE_STATS;
	if (format->shape != OP_SHAPE_FLAT)
		return format->shape;
	if (given->tree || given->inverted)
		return OP_SHAPE_TREE;
	if (given->callgraph)
		return OP_SHAPE_GRAPH;
	return given->by && !is_by_function(format) ? OP_SHAPE_GROUPS :
						      OP_SHAPE_FLAT;
}

static struct op_error *parse_format(struct opreport_options *options)
{
	const char *name = given->format ?: given->xml ? "xml" : NULL;

	OP_TRY(op_find_format(name, &options->format));
	options->shape = choose_shape(options->format);
	options->inverted = given->inverted;
	options->source.query.keep |= options->format->keep;
	options->source.query.is_for_page =
		options->format->traits & OP_FORMAT_PAGE;
	options->source.query.dispensable =
		options->format->keep &
		(OP_DIMENSION_TIME | OP_DIMENSION_TGID | OP_DIMENSION_TID |
		 OP_DIMENSION_CGROUP);
	return opreport_check_conflicts(options->format);
}

static void choose_time(struct opreport_options *options)
{
	struct op_query *query = &options->source.query;

	query->time_kind = given->stats	  ? OP_TIME_AS_STORED :
			   given->wall	  ? OP_TIME_WALL :
			   given->off_cpu ? OP_TIME_OFF_CPU :
					    OP_TIME_ON_CPU;
	query->names_waits = (given->wall || given->off_cpu) &&
			     options->shape == OP_SHAPE_FLAT &&
			     options->report.level != OP_REPORT_IMAGES;
	if (query->names_waits)
		query->keep |= OP_DIMENSION_CALLERS;
}

static struct op_error *parse_report(struct opreport_options *options)
{
	struct op_report_options *report = &options->report;
	uint32_t traits = options->format->traits;

	report->level = given->details			? OP_REPORT_DETAILS :
			is_by_function(options->format) ? OP_REPORT_SYMBOLS :
							  OP_REPORT_IMAGES;
	report->global_percent = given->global_percent;
	report->reverse = given->reverse;
	report->debug_info = given->debug_info;
	report->inlines = given->inlines;
	bool shows_places =
		given->details || given->debug_info || given->inlines;

	options->source.query.functions_only =
		!shows_places && options->shape != OP_SHAPE_SAMPLES;
	options->source.query.hot_addresses_only =
		!shows_places && traits & OP_FORMAT_PAGE;
	report->style.long_filenames =
		given->long_filenames || traits & OP_FORMAT_FULL_PATHS;
	if (options->sides.runs.count && !options->diffs_shares &&
	    (op_numbers_contain(&report->sort, OP_SORT_DEBUG) ||
	     op_numbers_contain(&report->sort, OP_SORT_VMA)))
		return op_error_new(
			OP_ERROR_USAGE,
			"a comparison can be sorted by sample, image or symbol");
	if (given->sort && traits & OP_FORMAT_OWN_ORDER) {
		op_notify(&op_cli_stderr, "--sort is ignored with --%s%s",
			  given->xml ? "" : "format=", options->format->name);
		report->sort.count = 0;
	}
	return NULL;
}

static struct op_error *parse_groups(struct opreport_options *options)
{
	struct op_query *query = &options->source.query;

	if (!given->by)
		return NULL;
	struct op_error *err =
		op_grouping_parse(given->by, query, &options->by);

	if (err)
		return op_error_wrap(err, "--by");
	if (options->shape != OP_SHAPE_GROUPS || options->by.count > 1)
		query->slices = OP_MIN(query->slices, SECTIONS);
	/* The groups take the place of the columns that the recorder chose. */
	if (!query->override_separation)
		query->merge |= OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID;
	return NULL;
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
	bool by_stack = options->shape == OP_SHAPE_TREE ||
			options->shape == OP_SHAPE_STACKS ||
			options->shape == OP_SHAPE_SAMPLES;

	/* A group's total is to be that of the functions that are shown. */
	if (by_stack || options->sides.runs.count ||
	    (given->by && options->shape != OP_SHAPE_GRAPH)) {
		struct op_report_options *report = &options->report;

		filter->include = report->include_symbols;
		filter->exclude = report->exclude_symbols;
		report->include_symbols = report->exclude_symbols =
			(struct op_texts){};
	}
	OP_TRY(add_globs(given->focus, &filter->focus));
	OP_TRY(add_globs(given->ignore, &filter->ignore));
	if (by_stack || options->shape == OP_SHAPE_GRAPH || given->focus ||
	    given->ignore ||
	    (options->sides.runs.count && !options->diffs_shares))
		query->keep |= OP_DIMENSION_CALLERS;
	if (query->keep & OP_DIMENSION_CALLERS && given->inlines)
		query->keep |= OP_DIMENSION_CALL_SITES;
	return NULL;
}

static struct op_error *describe_command(int argc, const char **argv,
					 struct opreport_options *options)
{
	const struct op_texts *sessions =
		&options->source.query.spec.texts[OP_TAG_SESSION];
	const struct op_texts *paths = &options->source.search.image_paths;
	struct op_command *command = &options->command;
	op_auto(free) char *arguments = NULL;

	command->include_symbols = pp_functions.include;
	command->exclude_symbols = pp_functions.exclude;
	command->merge = pp_functions.merge;
	command->exclude_dependent = pp_functions.exclude_dependent;
	OP_TRY(op_join(sessions->items, sessions->count, ',',
		       &command->session));
	OP_TRY(op_join(paths->items, paths->count, ',', &command->image_path));
	OP_TRY(op_join((char *const *)argv + 1, argc - 1, ' ', &arguments));
	command->title = op_format("opreport %s", arguments ?: "");
	return command->title ? NULL : op_error_nomem();
}

static struct op_error *check_level(const struct op_report_options *report)
{
	if (report->level == OP_REPORT_SYMBOLS && report->global_percent &&
	    !given->callgraph && !given->tree && !given->inverted)
		return op_error_new(
			OP_ERROR_USAGE,
			"--global-percent with --symbols needs --details or --callgraph");
	return NULL;
}

/* The word after a bare --fleet may belong to the specification. */
static struct op_error *read_fleet(poptContext context, struct op_texts *words)
{
	op_auto(free) char *url = poptGetOptArg(context);

	if (op_cli_word_taken(context) && *url && !strstr(url, "://")) {
		OP_TRY(op_texts_add(words, "%s", url));
		free(op_take(&url));
	}
	const char *chosen = url ?: getenv(PP_FLEET_URL);

	if (!chosen || !*chosen)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "--fleet names no server"),
			"write --fleet=http://HOST:8123, or set " PP_FLEET_URL
			" and write --fleet alone");
	free(opreport_given.fleet);
	opreport_given.fleet = strdup(chosen);
	return given->fleet ? NULL : op_error_nomem();
}

static struct op_error *parse_words(poptContext context,
				    struct opreport_options *options)
{
	op_auto(texts) struct op_texts words = {};
	struct pp_source *source = &options->source;
	size_t before_compare = 0;

	for (int code = 0; code != -1;) {
		OP_TRY(pp_read_options(context, &words, &code));
		if (code == OPREPORT_AT_COMPARE)
			before_compare = words.count;
		if (code == OPREPORT_AT_FLEET)
			OP_TRY(read_fleet(context, &words));
	}
	source->query.fleet = given->fleet;
	options->sides.of_fleet = given->fleet;
	OP_TRY(op_vector_push(&words, NULL));
	OP_TRY(opreport_sides_parse((const char *const *)words.items,
				    given->compare, before_compare,
				    &options->sides));
	OP_TRY(pp_source_specify(source, &options->sides.common));
	return opreport_sides_resolve(
		&options->sides,
		source->query.spec.archive ? NULL : source->query.session_dir);
}

static struct op_error *parse_gate(struct opreport_options *options)
{
	const char *text = given->fail_above;
	char *end;

	if (!text)
		return NULL;
	options->has_gate = true;
	options->fail_above = strtod(text, &end);
	if (end != text && !end[*end == '%'] && options->fail_above >= 0 &&
	    isfinite(options->fail_above))
		return NULL;
	return op_error_new(
		OP_ERROR_USAGE,
		"--fail-above: \"%s\" is not a percentage from 0 up", text);
}

/* A run lasts as long as its work takes, but a range as long as it was asked.
 */
static struct op_error *parse_basis(struct opreport_options *options)
{
	static const struct pp_word bases[] = { { "run", OP_PER_RUN },
						{ "second", OP_PER_SECOND },
						{} };
	uint32_t basis = options->source.query.history || given->fleet ?
				 OP_PER_SECOND :
				 OP_PER_RUN;

	op_for_each (run, &options->sides.runs)
		if (opreport_run_word(run, "time:"))
			basis = OP_PER_SECOND;
	if (given->per)
		OP_TRY(pp_parse_word("--per", given->per, bases, &basis));
	options->basis = basis;
	return NULL;
}

static struct op_error *parse_comparison(struct opreport_options *options)
{
	const struct op_output_format *format = options->format;
	bool asks_for_costs = given->compare || given->fail_above || given->per;

	if (!options->sides.runs.count)
		return asks_for_costs ?
			       op_error_new(OP_ERROR_USAGE,
					    "--%s needs --compare OLD NEW",
					    given->per ? "per" : "fail-above") :
			       NULL;
	if (!format->write_comparison)
		return op_error_new(OP_ERROR_USAGE,
				    "--format=%s cannot hold a comparison",
				    format->name);
	options->diffs_shares =
		!asks_for_costs && !strcmp(format->name, "text");
	opreport_given.symbols = true;
	OP_TRY(opreport_check_comparison(options->diffs_shares));
	OP_TRY(parse_gate(options));
	return parse_basis(options);
}

struct op_error *opreport_parse(int argc, const char **argv,
				struct opreport_options *options)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, opreport_table, 0);

	poptSetOtherOptionHelp(context, "[OPTION...] [SPECIFICATION...]");
	OP_TRY(parse_words(context, options));
	OP_TRY(pp_functions_parse(&options->source.query, &options->report,
				  false));
	OP_TRY(pp_parse_words("--sort", given->sort, sort_keys,
			      &options->report.sort));
	opreport_given.symbols |= implies_symbols(&options->report);
	OP_TRY(parse_format(options));
	OP_TRY(parse_comparison(options));
	OP_TRY(parse_report(options));
	choose_time(options);
	OP_TRY(parse_filters(options));
	OP_TRY(parse_groups(options));
	OP_TRY(describe_command(argc, argv, options));
	options->output_file = given->output_file;
	options->layout = (struct op_text_layout){
		.no_header = given->no_header,
		.show_address = given->show_address || given->details,
		.accumulated = given->accumulated,
	};
	return check_level(&options->report);
}

void opreport_options_clear(struct opreport_options *options)
{
	op_texts_clear(&options->source.query.label_keys);
	pp_source_clear(&options->source);
	opreport_sides_clear(&options->sides);
	op_texts_clear(&options->report.include_symbols);
	op_texts_clear(&options->report.exclude_symbols);
	op_vector_clear(&options->report.sort);
	op_stack_filter_clear(&options->filter);
	free(options->command.title);
	free(options->command.session);
	free(options->command.image_path);
}
