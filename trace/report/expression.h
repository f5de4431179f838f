/*
 * expression.h: the arguments of a print format, with their names, constants
 * and operators looked up once. They give what libtraceevent's would.
 */
#ifndef TRACE_REPORT_EXPRESSION_H
#define TRACE_REPORT_EXPRESSION_H
#include <event-parse.h>

#include "trace/report/out.h"

struct trace_expression;

/** NULL for what only libtraceevent knows how to work out. */
struct trace_expression *
trace_expression_compile(const struct trace_type *type,
			 const struct tep_print_arg *arg);
void trace_expression_destroy(struct trace_expression *expression);
uint64_t trace_evaluate(const struct trace_expression *expression,
			const struct trace_event *event);
#endif
