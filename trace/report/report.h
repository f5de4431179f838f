/* report.h: the steps of optrace report that any source goes through. */
#ifndef TRACE_REPORT_REPORT_H
#define TRACE_REPORT_REPORT_H
#include "trace/report/options.h"

/** Narrow the choice of @options to --time, if that was given. */
struct op_error *trace_choose_time(struct trace_options *options,
				   struct trace_source *source);
/** In the format of @options, to its output. */
struct op_error *trace_write_report(const struct trace_options *options,
				    struct trace_source *source);
#endif
