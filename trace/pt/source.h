/* source.h: an instruction trace as a source of calls and gaps. */
#ifndef TRACE_PT_SOURCE_H
#define TRACE_PT_SOURCE_H
#include "libop/pt/op_pt.h"
#include "trace/report/choice.h"
#include "trace/report/formats.h"

struct pt_source {
	struct trace_source source;
	struct op_pt_trace *trace;
	const struct trace_choice *choice;
	bool chooses_functions;
	bool wants_recursion; /* to be told in calls, which costs a search */
};

/** Fill in the first member of @source from the others, which it borrows. */
struct op_error *pt_source_describe(struct pt_source *source, const char *path);

/* These need the source of their report to be one of ours. */
trace_writer pt_write_instructions;
trace_writer pt_write_branches;
#endif
