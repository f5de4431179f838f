/* filter.h: the events that the user chose by their names and fields. */
#ifndef TRACE_REPORT_FILTER_H
#define TRACE_REPORT_FILTER_H
#include "trace/report/types.h"

/** One -e with its -f, or one -F. */
struct trace_rule {
	char *events; /* a comma list */
	char *condition; /* or NULL */
	bool negated; /* it came after -v */
};

OP_DEFINE_VECTOR(trace_rules, struct trace_rule);

struct trace_filter;

/** Fails with OP_ERROR_USAGE for bad syntax, or a name that the trace lacks. */
struct op_error *trace_filter_create(const struct trace_rules *rules,
				     struct trace_types *types,
				     struct trace_filter **ret);
void trace_filter_destroy(struct trace_filter *filter);
OP_DEFINE_DROP(trace_filter, struct trace_filter *, trace_filter_destroy)

/** It matches no negated rule, and one of the others if there are any. */
bool trace_filter_passes(const struct trace_filter *filter,
			 const struct trace_event *event);
#endif
