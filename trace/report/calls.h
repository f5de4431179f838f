/* calls.h: entries and exits, from any tracer, paired into calls. */
#ifndef TRACE_REPORT_CALLS_H
#define TRACE_REPORT_CALLS_H
#include "libutil/op_table.h"
#include "trace/report/source.h"

struct trace_frame {
	const char *name;
	int64_t begin, in_callees;
	uint32_t depth;
};

struct trace_call_stack {
	struct {
		int32_t tid;
		uint32_t idle_cpu;
	} key;
	char comm[32];
	uint32_t cpu;
	int64_t last_time;
	OP_VECTOR(struct trace_frame) frames;
	/* Of finished calls one deeper than orphan_depth, whose caller is
	 * unseen. */
	int64_t in_orphans;
	uint32_t orphan_depth;
};

/** Zeroed but for the visitor, whose enter and leave it calls. */
struct trace_calls {
	const struct trace_visitor *visitor;
	OP_TABLE(struct trace_call_stack) stacks;
};

/** @call is set down to its depth. Open calls that are deeper are cut. */
struct op_error *trace_calls_enter(struct trace_calls *calls,
				   const struct trace_call *call);
/** @call has its name, task, CPU, depth, end and duration. */
struct op_error *trace_calls_leave(struct trace_calls *calls,
				   const struct trace_call *call);
/** Cut the open calls of the tasks last seen on @cpu, or with OP_NONE of all.
 */
struct op_error *trace_calls_cut(struct trace_calls *calls, uint32_t cpu);
void trace_calls_clear(struct trace_calls *calls);
#endif
