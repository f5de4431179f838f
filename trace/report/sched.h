/* sched.h: runs and wake-ups, worked out from the scheduler's events. */
#ifndef TRACE_REPORT_SCHED_H
#define TRACE_REPORT_SCHED_H
#include "trace/report/roles.h"
#include "trace/report/stream.h"

struct trace_sched;

/**
 * It calls the run, wakeup and unfollowed of @visitor; none may be NULL. The
 * caller destroys *@ret, also after a failure.
 */
struct op_error *trace_sched_create(const struct trace_stream *stream,
				    const struct trace_visitor *visitor,
				    struct trace_sched **ret);
void trace_sched_destroy(struct trace_sched *sched);

/** Give it every event, whatever its role. */
struct op_error *trace_sched_event(struct trace_sched *sched,
				   const struct trace_role *role,
				   const struct trace_event *event);
/** End the run on @cpu at its last event, as a loss follows. */
struct op_error *trace_sched_cut(struct trace_sched *sched, uint32_t cpu);
struct op_error *trace_sched_finish(struct trace_sched *sched);
#endif
