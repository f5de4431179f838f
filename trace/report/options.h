/* options.h: the command line of optrace report. */
#ifndef TRACE_REPORT_OPTIONS_H
#define TRACE_REPORT_OPTIONS_H
#include "trace/report/choice.h"
#include "trace/report/filter.h"
#include "trace/report/formats.h"

struct trace_options {
	char *input, *output, *time; /* or NULL */
	char *format_name, *summary_name;
	const struct trace_format *format;
	struct trace_style style;
	struct trace_choice choice; /* of all time */
	struct trace_rules rules;
	int negating;
};

/** @options starts zeroed. The caller clears it, also after a failure. */
struct op_error *trace_options_parse(int argc, const char **argv,
				     struct trace_options *options);
void trace_options_clear(struct trace_options *options);
#define op_drop_trace_options trace_options_clear
#endif
