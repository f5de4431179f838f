/* Text: a line for each event, laid out as trace-cmd report does. */
#include "trace/report/lines.h"
#include "trace/report/printer.h"

enum {
	NAME_COLUMNS = 20
};

struct text {
	const struct trace_report *report;
	struct trace_printer *printer;
	int instance_columns; /* 0 if only the top level has events */
	/* trace-cmd names the instance once for a loss and its next event. */
	int64_t loss_end;
	struct trace_out out;
};

static void put_instance(struct text *text, const char *instance)
{
	if (!text->instance_columns)
		return;
	trace_put_padded(&text->out, trace_bytes_of(instance),
			 text->instance_columns);
	trace_put_string(&text->out, *instance ? ": " : "  ");
}

static void put_count(struct trace_out *out, unsigned count)
{
	if (count)
		trace_put_hex(out, count, 0, ' ');
	else
		trace_put_char(out, '.');
}

static void put_latency(struct trace_out *out, const struct trace_event *event)
{
	enum {
		IRQS_OFF = 1,
		IRQS_UNKNOWN = 2,
		NEED_RESCHED = 4,
		IN_IRQ_SHIFT = 3
	};

	trace_put_string(out, event->flags & IRQS_OFF	  ? "d" :
			      event->flags & IRQS_UNKNOWN ? "X" :
							    ".");
	trace_put_string(out, event->flags & NEED_RESCHED ? "N" : ".");
	trace_put_char(out, ".hsH"[event->flags >> IN_IRQ_SHIFT & 3]);
	put_count(out, event->preempt_count & 15);
	put_count(out, event->preempt_count >> 4);
}

static void put_origin(struct text *text, const struct trace_event *event)
{
	struct trace_out *out = &text->out;
	struct trace_bytes comm = trace_bytes_of(event->comm);
	bool latency = text->report->style.latency;

	if (latency)
		comm.size = OP_MIN(comm.size, (size_t)8);
	trace_put_padded(out, comm, latency ? 8 : 16);
	trace_put_char(out, '-');
	trace_put_signed(out, event->tid, -5, ' ');
	if (latency) {
		trace_put_char(out, ' ');
		trace_put_unsigned(out, event->cpu, 3, ' ');
		put_latency(out, event);
	} else {
		trace_put_string(out, " [");
		trace_put_unsigned(out, event->cpu, 3, '0');
		trace_put_char(out, ']');
	}
}

static struct op_error *put_event(void *context,
				  const struct trace_event *event)
{
	struct text *text = context;
	struct trace_out *out = &text->out;
	struct trace_bytes name = trace_bytes_of(event->type->name);

	if (trace_printed_already(text->printer))
		return NULL;
	if (event->time != text->loss_end)
		put_instance(text, event->instance);
	text->loss_end = -1;
	put_origin(text, event);
	trace_put_time(out, text->report, event->time);
	trace_put_string(out, ": ");
	trace_put_text(out, name);
	trace_put_string(out, ": ");
	trace_put_spaces(out, NAME_COLUMNS - (long)name.size);
	OP_TRY(trace_print(text->printer, out, event));
	trace_put_char(out, '\n');
	return trace_out_status(out);
}

static struct op_error *put_loss(void *context, const struct trace_loss *loss)
{
	struct text *text = context;

	put_instance(text, loss->instance);
	trace_put_loss(&text->out, loss);
	text->loss_end = loss->end;
	return NULL;
}

static int widest_instance(const struct dat_file *file)
{
	size_t widest = 0;

	op_for_each (ring, &file->rings)
		widest = OP_MAX(widest, strlen(ring->instance));
	return (int)widest;
}

struct op_error *trace_write_text(const struct trace_report *report)
{
	op_auto(trace_printer) struct trace_printer *printer = NULL;
	struct trace_stream *stream = report->source->stream;

	if (!stream)
		return trace_write_graph(report);
	OP_TRY(trace_printer_create(stream, &report->style, &printer));
	struct text text = { .report = report,
			     .printer = printer,
			     .instance_columns = widest_instance(&stream->file),
			     .loss_end = -1,
			     .out.file = report->out };

	fprintf(report->out, "cpus=%u\n", report->source->cpu_count);
	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &text,
						   .event = put_event,
						   .loss = put_loss }));
	return trace_out_finish(&text.out);
}
