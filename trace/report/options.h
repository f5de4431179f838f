/* options.h: the command line of optrace report. */
#ifndef TRACE_REPORT_OPTIONS_H
#define TRACE_REPORT_OPTIONS_H
#include "libop/image/op_symbols.h"
#include "trace/report/choice.h"
#include "trace/report/filter.h"
#include "trace/report/formats.h"

/** What is shown of an instruction trace. */
enum trace_view {
	TRACE_VIEW_DEFAULT,
	TRACE_VIEW_INSTRUCTIONS,
	TRACE_VIEW_CALLS,
	TRACE_VIEW_BRANCHES,
	TRACE_VIEW_PACKETS,
};

struct trace_options {
	char *input, *output, *time; /* or NULL */
	char *format_name, *summary_name;
	const struct trace_format *format;
	struct trace_style style;
	struct trace_choice choice; /* of all time */
	struct trace_rules rules;
	int negating;
	enum trace_view view;
	struct op_texts functions; /* globs */
	struct op_search search;
};

/** @options starts zeroed. The caller clears it, also after a failure. */
struct op_error *trace_options_parse(int argc, const char **argv,
				     struct trace_options *options);
void trace_options_clear(struct trace_options *options);
#define op_drop_trace_options trace_options_clear
#endif
