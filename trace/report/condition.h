/*
 * condition.h: a test of an event's fields, in the kernel's filter syntax.
 * libtraceevent's filters compare signed fields as unsigned, so "ret < 0" would
 * never hold, and they lack the kernel's globs.
 */
#ifndef TRACE_REPORT_CONDITION_H
#define TRACE_REPORT_CONDITION_H
#include "libutil/op_error.h"
#include "trace/report/event.h"

struct trace_condition;
/** Where one type has the fields of one condition. The caller frees it. */
struct trace_binding;

/** Fails with OP_ERROR_USAGE. */
struct op_error *trace_condition_parse(const char *text,
				       struct trace_condition **ret);
void trace_condition_destroy(struct trace_condition *condition);

struct op_error *trace_condition_bind(struct trace_condition *condition,
				      const struct trace_type *type,
				      struct trace_binding **ret);
/** Fails if a comparison suits none of the types that were bound. */
struct op_error *trace_condition_check(const struct trace_condition *condition);
/** A comparison is false for a type that lacks its field. */
bool trace_condition_holds(const struct trace_condition *condition,
			   const struct trace_binding *binding,
			   const struct trace_event *event);
#endif
