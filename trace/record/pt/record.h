/* record.h: optrace record -e intel_pt//. */
#ifndef TRACE_RECORD_PT_RECORD_H
#define TRACE_RECORD_PT_RECORD_H
#include "libop/collect/op_watch.h"
#include "trace/record/options.h"

/** Whether one of its events is Intel PT. */
bool trace_pt_is_wanted(const struct trace_request *request);
struct op_error *trace_pt_record(const struct trace_request *request,
				 struct op_watch *watch);
struct op_error *trace_pt_dry_run(const struct trace_request *request);
#endif
