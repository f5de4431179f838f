/*
 * tracer_layouts.h: the layouts that trace-cmd has in plugins or in itself for
 * the scheduler, the function tracers and stacks: the commonest events of all.
 */
#ifndef TRACE_REPORT_TRACER_LAYOUTS_H
#define TRACE_REPORT_TRACER_LAYOUTS_H
#include "trace/report/out.h"
#include "trace/report/roles.h"
#include "trace/report/stream.h"

OP_DEFINE_VECTOR(trace_callers, const char *);

struct trace_tracers {
	struct trace_stream *stream;
	struct trace_role *roles;
	struct trace_callers *callers; /* by CPU: a guess, for indenting */
	uint64_t *folded; /* by lane: the number of an exit that was printed */
};

/** The caller clears @tracers, also after a failure. */
struct op_error *trace_tracers_init(struct trace_tracers *tracers,
				    struct trace_stream *stream);
void trace_tracers_clear(struct trace_tracers *tracers);

/** Whether the stream's current event was printed with the one before it. */
static inline bool trace_tracers_folded(const struct trace_tracers *tracers)
{
	const struct trace_stream *stream = tracers->stream;

	return tracers->folded[stream->current - stream->lanes] ==
	       stream->current->taken;
}

/** For any role but TRACE_ROLE_NONE and TRACE_ROLE_WAKING. */
struct op_error *trace_put_role(struct trace_tracers *tracers,
				struct trace_out *out,
				const struct trace_role *role,
				const struct trace_event *event);
void trace_put_stack(struct trace_tracers *tracers, struct trace_out *out,
		     const struct trace_event *event);
#endif
