/* steps.h: carrying out a plan, and explaining what the kernel refuses. */
#ifndef TRACE_RECORD_STEPS_H
#define TRACE_RECORD_STEPS_H
#include "trace/record/session.h"

struct op_error *trace_take_steps(struct trace_session *session,
				  const struct trace_plan *plan,
				  const struct op_notifier *notifier);
#endif
