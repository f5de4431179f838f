#include "pp/opreport_options.h"

static struct {
	int symbols, details, show_address, accumulated, reverse;
	int exclude_dependent, global_percent, long_filenames, no_header, stats;
	char *include, *exclude, *sort, *threshold, *merge, *separate;
	char *demangle, *output_file, *format;
} given;

static const struct poptOption table[] = {
	{ "symbols", 'l', POPT_ARG_NONE, &given.symbols, 0,
	  "show a row per function, not per binary", NULL },
	{ "details", 'd', POPT_ARG_NONE, &given.details, 0,
	  "also show each sampled address; implies -l -w", NULL },
	{ "stats", 0, POPT_ARG_NONE, &given.stats, 0,
	  "account for every sample, and explain every missing name", NULL },
	{ "show-address", 'w', POPT_ARG_NONE, &given.show_address, 0,
	  "show each function's address", NULL },
	{ "accumulated", 'a', POPT_ARG_NONE, &given.accumulated, 0,
	  "show running totals", NULL },
	{ "threshold", 't', POPT_ARG_STRING, &given.threshold, 0,
	  "hide rows with a smaller share", "PERCENT" },
	{ "include-symbols", 'i', POPT_ARG_STRING, &given.include, 0,
	  "count only these functions", "NAMES" },
	{ "exclude-symbols", 'e', POPT_ARG_STRING, &given.exclude, 0,
	  "leave out these functions", "NAMES" },
	{ "exclude-dependent", 'x', POPT_ARG_NONE, &given.exclude_dependent, 0,
	  "leave out an application's libraries and kernel samples", NULL },
	{ "sort", 's', POPT_ARG_STRING, &given.sort, 0,
	  "sample, image, app-name, symbol, debug or vma", "KEYS" },
	{ "reverse-sort", 'r', POPT_ARG_NONE, &given.reverse, 0,
	  "reverse the order", NULL },
	{ "separate", 0, POPT_ARG_STRING, &given.separate, 0,
	  "split by lib, kernel, thread, cpu, all or none (default: as recorded)",
	  "LIST" },
	{ "merge", 'm', POPT_ARG_STRING, &given.merge, 0,
	  "sum over cpu, tid, tgid, lib, unitmask or all", "LIST" },
	{ "global-percent", '%', POPT_ARG_NONE, &given.global_percent, 0,
	  "show nested rows as shares of all samples", NULL },
	{ "demangle", 'D', POPT_ARG_STRING, &given.demangle, 0,
	  "none, normal (default) or smart", "STYLE" },
	{ "long-filenames", 'f', POPT_ARG_NONE, &given.long_filenames, 0,
	  "show full paths", NULL },
	{ "no-header", 'n', POPT_ARG_NONE, &given.no_header, 0,
	  "leave out the header and the column titles", NULL },
	{ "format", 0, POPT_ARG_STRING, &given.format, 0,
	  "text (default), json or csv", "FORMAT" },
	{ "output-file", 'o', POPT_ARG_STRING, &given.output_file, 0,
	  "write the report to this file", "FILE" },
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

static const struct pp_word merges[] = {
	{ "cpu", OP_MERGE_CPU },
	{ "tid", OP_MERGE_TID },
	{ "tgid", OP_MERGE_TGID | OP_MERGE_TID },
	{ "lib", OP_MERGE_LIB },
	{ "library", OP_MERGE_LIB },
	{ "unitmask", OP_MERGE_UNIT_MASK },
	{ "all", OP_MERGE_ALL },
	{},
};

static const struct pp_word separations[] = {
	{ "none", 0 },
	{ "lib", OP_SEPARATE_LIB },
	{ "library", OP_SEPARATE_LIB },
	{ "kernel", OP_SEPARATE_KERNEL | OP_SEPARATE_LIB },
	{ "thread", OP_SEPARATE_THREAD },
	{ "cpu", OP_SEPARATE_CPU },
	{ "all", OP_SEPARATE_LIB | OP_SEPARATE_KERNEL | OP_SEPARATE_THREAD |
			 OP_SEPARATE_CPU },
	{},
};

static const struct pp_word demanglings[] = {
	{ "none", OP_DEMANGLE_NONE },
	{ "normal", OP_DEMANGLE_NORMAL },
	{ "smart", OP_DEMANGLE_SMART },
	{},
};

static const struct pp_word formats[] = {
	{ "text", OPREPORT_TEXT },
	{ "json", OPREPORT_JSON },
	{ "csv", OPREPORT_CSV },
	{},
};

static struct op_error *parse_threshold(const char *text, double *ret)
{
	char *end;

	*ret = strtod(text, &end);
	if (end != text && !end[*end == '%'] && *ret >= 0 && *ret <= 100)
		return NULL;
	return op_error_new(
		OP_ERROR_USAGE,
		"--threshold: \"%s\" is not a percentage from 0 to 100", text);
}

static struct op_error *parse_query(struct op_query *query)
{
	op_auto(vector) struct op_numbers words = {};

	query->exclude_dependent = given.exclude_dependent;
	OP_TRY(pp_parse_words("--merge", given.merge, merges, &words));
	op_for_each (word, &words) {
		if (*word == OP_MERGE_LIB && given.exclude_dependent)
			return op_error_new(
				OP_ERROR_USAGE,
				"--merge=lib cannot be used with --exclude-dependent");
		query->merge |= *word;
	}
	query->override_separation = given.separate != NULL;
	return pp_parse_flags("--separate", given.separate, separations,
			      &query->separation);
}

static struct op_error *parse_report(struct op_report_options *report)
{
	uint32_t demangling;

	report->level = given.details ? OP_REPORT_DETAILS :
			given.symbols ? OP_REPORT_SYMBOLS :
					OP_REPORT_IMAGES;
	report->global_percent = given.global_percent;
	report->reverse = given.reverse;
	OP_TRY(pp_parse_word("--demangle", given.demangle ?: "normal",
			     demanglings, &demangling));
	report->style =
		(struct op_label_style){ demangling, given.long_filenames };
	OP_TRY(op_texts_split(&report->include_symbols, given.include ?: ""));
	OP_TRY(op_texts_split(&report->exclude_symbols, given.exclude ?: ""));
	OP_TRY(pp_parse_words("--sort", given.sort, sort_keys, &report->sort));
	return parse_threshold(given.threshold ?: "0", &report->threshold);
}

static const char *option_that_needs_symbols(const struct op_numbers *sort)
{
	op_for_each (key, sort)
		if (*key == OP_SORT_VMA)
			return "--sort=vma";
	return given.show_address ? "--show-address" :
	       given.accumulated  ? "--accumulated" :
	       given.include	  ? "--include-symbols" :
	       given.exclude	  ? "--exclude-symbols" :
				    NULL;
}

static struct op_error *check_level(const struct op_report_options *report)
{
	const char *option = option_that_needs_symbols(&report->sort);

	if (report->level == OP_REPORT_IMAGES && option)
		return op_error_new(OP_ERROR_USAGE, "%s needs --symbols",
				    option);
	if (report->level == OP_REPORT_SYMBOLS && report->global_percent)
		return op_error_new(
			OP_ERROR_USAGE,
			"--global-percent with --symbols needs --details");
	return NULL;
}

struct op_error *opreport_parse(int argc, const char **argv,
				struct opreport_options *options)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);
	uint32_t format;

	poptSetOtherOptionHelp(context, "[OPTION...] [SPECIFICATION...]");
	OP_TRY(pp_source_parse(&options->source, context));
	if (options->source.done)
		return NULL;
	OP_TRY(parse_query(&options->source.query));
	OP_TRY(parse_report(&options->report));
	OP_TRY(pp_parse_word("--format", given.format ?: "text", formats,
			     &format));
	options->format = format;
	options->stats = given.stats;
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
}
