/* report.h: optrace report on an instruction trace. */
#ifndef TRACE_PT_REPORT_H
#define TRACE_PT_REPORT_H
#include "trace/report/options.h"

/** Whether @path is laid out as perf's recordings are. */
bool pt_is_perf_data(const char *path);
struct op_error *pt_report(struct trace_options *options, const char *path);
#endif
