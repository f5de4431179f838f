/* layout.h: an event's print format, compiled once into steps. */
#ifndef TRACE_REPORT_LAYOUT_H
#define TRACE_REPORT_LAYOUT_H
#include "trace/report/out.h"
#include "trace/report/stream.h"

struct trace_layout;

/** NULL if the format needs something that only libtraceevent knows. */
struct trace_layout *trace_layout_compile(const struct trace_type *type,
					  struct trace_stream *stream);
void trace_layout_destroy(struct trace_layout *layout);
/** Writes what libtraceevent would, without a newline at the end. */
void trace_put_layout(struct trace_out *out, const struct trace_layout *layout,
		      const struct trace_event *event);
#endif
