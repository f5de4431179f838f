/* opreport_given.h: opreport's options as they were typed, and which clash. */
#ifndef OPREPORT_GIVEN_H
#define OPREPORT_GIVEN_H
#include "libop/format/op_formats.h"
#include "pp/pp_functions.h"

extern struct opreport_given {
	int symbols, details, show_address, accumulated, reverse;
	int global_percent, long_filenames, no_header, stats;
	int debug_info, inlines, xml, callgraph, tree, inverted;
	int off_cpu, wall;
	int compare;
	char *fail_above, *per;
	char **focus, **ignore;
	char *fleet, *by, *sort, *output_file, *format;
} opreport_given;

/** What poptGetNextOpt() returns at --compare, whose operands follow it. */
#define OPREPORT_AT_COMPARE 1
/** And at --fleet, whose URL may be left out. */
#define OPREPORT_AT_FLEET 2

extern const struct poptOption opreport_table[];

/** Fails with OP_ERROR_USAGE if two options, or one and @format, clash. */
struct op_error *
opreport_check_conflicts(const struct op_output_format *format);
/** The same for options that a comparison, or OProfile's diff, cannot honour.
 */
struct op_error *opreport_check_comparison(bool diffs_shares);
#endif
