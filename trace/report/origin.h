/*
 * origin.h: what optrace record says of a recording, in the text of the option
 * that names the recorder: "optrace VERSION boot=ID cpus=0-3 wall=NS
 * tasks=7,9 children".
 */
#ifndef TRACE_REPORT_ORIGIN_H
#define TRACE_REPORT_ORIGIN_H
#include "libutil/op_text.h"

enum trace_scope {
	TRACE_SCOPE_UNKNOWN,
	TRACE_SCOPE_ALL_TASKS,
	TRACE_SCOPE_LISTED,
	TRACE_SCOPE_DESCENDANTS, /* of the listed too */
};

/** A zeroed one stands for a file that says nothing. */
struct trace_origin {
	const char *boot_id; /* or NULL */
	int64_t wall_offset; /* the time of day less the trace's clock, or 0 */
	enum trace_scope scope;
	struct op_numbers tids;
	struct op_numbers cpus; /* empty if unknown */
};

/** It cuts up @text, which must outlive @ret. Unknown words are passed over. */
struct op_error *trace_origin_parse(char *text, struct trace_origin *ret);
void trace_origin_clear(struct trace_origin *origin);
#endif
