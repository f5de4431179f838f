/* printer.h: what follows an event's name in a line, as trace-cmd writes it. */
#ifndef TRACE_REPORT_PRINTER_H
#define TRACE_REPORT_PRINTER_H
#include "trace/report/formats.h"
#include "trace/report/out.h"
#include "trace/report/stream.h"

struct trace_printer;

struct op_error *trace_printer_create(struct trace_stream *stream,
				      const struct trace_style *style,
				      struct trace_printer **ret);
void trace_printer_destroy(struct trace_printer *printer);
OP_DEFINE_DROP(trace_printer, struct trace_printer *, trace_printer_destroy)

/** For the stream's current event. A few have several lines; none ends one. */
struct op_error *trace_print(struct trace_printer *printer,
			     struct trace_out *out,
			     const struct trace_event *event);
/** Whether that event is an exit that was printed along with its entry. */
bool trace_printed_already(const struct trace_printer *printer);

/** trace_printk() leaves a format's address and packed arguments for fields. */
static inline bool trace_type_has_message(const struct trace_type *type)
{
	return trace_type_is(type, "ftrace", "bprint") ||
	       trace_type_is(type, "ftrace", "bputs");
}

/** libtraceevent's text, which is slow and unescaped; valid until the next. */
struct trace_bytes trace_printer_message(struct trace_printer *printer,
					 const struct trace_event *event);
#endif
