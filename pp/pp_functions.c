#include "pp/pp_functions.h"

struct pp_function_words pp_functions;

static struct {
	char **include, **exclude, **merge;
} lists;

struct poptOption pp_function_options[] = {
	{ "threshold", 't', POPT_ARG_STRING, &pp_functions.threshold, 0,
	  "hide what has a smaller share", "PERCENT" },
	{ "include-symbols", 'i', POPT_ARG_ARGV, &lists.include, 0,
	  "count only these functions", "NAMES" },
	{ "exclude-symbols", 'e', POPT_ARG_ARGV, &lists.exclude, 0,
	  "leave out these functions", "NAMES" },
	{ "exclude-dependent", 'x', POPT_ARG_NONE,
	  &pp_functions.exclude_dependent, 0,
	  "leave out an application's libraries and kernel samples", NULL },
	{ "separate", 0, POPT_ARG_STRING, &pp_functions.separate, 0,
	  "split by lib, kernel, thread, cpu, all or none (default: as recorded)",
	  "LIST" },
	{ "merge", 'm', POPT_ARG_ARGV, &lists.merge, 0,
	  "sum over cpu, tid, tgid, lib, unitmask or all", "LIST" },
	{ "demangle", 'D', POPT_ARG_STRING, &pp_functions.demangle, 0,
	  "none, normal (default) or smart", "STYLE" },
	POPT_TABLEEND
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

static const struct pp_word demanglings[] = {
	{ "none", OP_DEMANGLE_NONE },
	{ "normal", OP_DEMANGLE_NORMAL },
	{ "smart", OP_DEMANGLE_SMART },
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

static struct op_error *parse_query(struct op_query *query,
				    bool merges_libraries)
{
	op_auto(vector) struct op_numbers words = {};

	query->exclude_dependent = pp_functions.exclude_dependent;
	OP_TRY(pp_parse_words("--merge", pp_functions.merge, merges, &words));
	op_for_each (word, &words) {
		if (*word == OP_MERGE_LIB && merges_libraries)
			return op_error_new(
				OP_ERROR_USAGE,
				"--merge=lib is not needed: libraries are always merged");
		if (*word == OP_MERGE_LIB && pp_functions.exclude_dependent)
			return op_error_new(
				OP_ERROR_USAGE,
				"--merge=lib cannot be used with --exclude-dependent");
		query->merge |= *word;
	}
	if (merges_libraries)
		query->merge |= OP_MERGE_LIB;
	query->override_separation = pp_functions.separate != NULL;
	struct op_error *err =
		op_parse_separation(pp_functions.separate, &query->separation);

	return err ? op_error_wrap(err, "--separate") : NULL;
}

struct op_error *pp_parse_demangling(const char *word,
				     struct op_label_style *style)
{
	uint32_t demangling = 0;

	OP_TRY(pp_parse_word("--demangle", word ?: "normal", demanglings,
			     &demangling));
	style->demangling = demangling;
	return NULL;
}

static struct op_error *join(char **values, char **ret)
{
	size_t count = 0;

	while (values && values[count])
		count++;
	return op_join(values, count, ',', ret);
}

struct op_error *pp_functions_parse(struct op_query *query,
				    struct op_report_options *report,
				    bool merges_libraries)
{
	OP_TRY(join(lists.include, &pp_functions.include));
	OP_TRY(join(lists.exclude, &pp_functions.exclude));
	OP_TRY(join(lists.merge, &pp_functions.merge));
	OP_TRY(parse_query(query, merges_libraries));
	OP_TRY(pp_parse_demangling(pp_functions.demangle, &report->style));
	OP_TRY(op_texts_split(&report->include_symbols,
			      pp_functions.include ?: ""));
	if (pp_functions.include && !report->include_symbols.count)
		return op_error_new(OP_ERROR_USAGE,
				    "--include-symbols: the list is empty");
	OP_TRY(op_texts_split(&report->exclude_symbols,
			      pp_functions.exclude ?: ""));
	return parse_threshold(pp_functions.threshold ?: "0",
			       &report->threshold);
}
