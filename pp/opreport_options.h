/* opreport_options.h: opreport's command line. */
#ifndef OPREPORT_OPTIONS_H
#define OPREPORT_OPTIONS_H
#include "libop/format/op_formats.h"
#include "libop/query/op_stack_filter.h"
#include "pp/opreport_sides.h"

/** A zeroed one is empty. */
struct opreport_options {
	struct pp_source source;
	struct op_report_options report;
	struct op_stack_filter filter;
	struct op_grouping by;
	struct op_text_layout layout;
	struct op_command command;
	const struct op_output_format *format;
	enum op_shape shape;
	bool inverted;
	const char *output_file; /* or NULL */

	struct opreport_sides sides; /* without runs, nothing is compared */
	bool diffs_shares; /* as OProfile does, rather than costs */
	enum op_basis basis;
	bool has_gate;
	double fail_above;
};

struct op_error *opreport_parse(int argc, const char **argv,
				struct opreport_options *options);
void opreport_options_clear(struct opreport_options *options);
#define op_drop_options opreport_options_clear
#endif
