/* pp_functions.h: the options of the tools that list functions. */
#ifndef PP_FUNCTIONS_H
#define PP_FUNCTIONS_H
#include "libop/query/op_report.h"
#include "pp/pp_common.h"

/** Include this in the tool's own table. */
extern struct poptOption pp_function_options[];

/** As typed, or NULL. pp_functions_parse() fills in the first two and merge. */
extern struct pp_function_words {
	int exclude_dependent;
	char *include, *exclude, *threshold, *merge, *separate, *demangle;
} pp_functions;

/** The value of --demangle, or NULL for the default. */
struct op_error *pp_parse_demangling(const char *word,
				     struct op_label_style *style);

/**
 * After pp_source_parse(), fill in what those options say. A tool that
 * @merges_libraries always does so, and refuses to be asked. The caller clears
 * the lists in @report.
 */
struct op_error *pp_functions_parse(struct op_query *query,
				    struct op_report_options *report,
				    bool merges_libraries);
#endif
