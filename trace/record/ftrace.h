/* ftrace.h: a recording of events and functions, from start to end. */
#ifndef TRACE_RECORD_FTRACE_H
#define TRACE_RECORD_FTRACE_H
#include "libop/collect/op_watch.h"
#include "trace/record/options.h"

/** Let the command of @watch run, and trace until the watch is over. */
struct op_error *trace_ftrace_record(const struct trace_request *options,
				     struct op_watch *watch);
/** Print what that would switch on. */
struct op_error *trace_ftrace_dry_run(const struct trace_request *options);
#endif
