#include "trace/report/printer.h"

#include <event-parse.h>

#include "trace/report/guard.h"
#include "trace/report/layout.h"
#include "trace/report/tracer_layouts.h"

struct plan {
	bool made;
	bool is_stack;
	struct trace_layout *layout; /* or NULL */
};

struct trace_printer {
	struct trace_stream *stream;
	struct trace_style style;
	struct trace_tracers tracers;
	struct trace_seq text; /* the library's */
	struct trace_fence fence;
	bool library_ready;
	const struct trace_event *event; /* for a guarded call */
	bool handler_wants_more;
	struct plan plans[];
};

static char *resolve(void *context, unsigned long long *address, char **module)
{
	struct trace_symbol symbol = trace_symbol_at(context, *address);

	*module = NULL;
	if (symbol.name)
		*address = symbol.start;
	return (char *)symbol.name;
}

struct op_error *trace_printer_create(struct trace_stream *stream,
				      const struct trace_style *style,
				      struct trace_printer **ret)
{
	op_auto(trace_printer) struct trace_printer *printer =
		calloc(1, sizeof(*printer) + stream->types.entries.count *
						     sizeof(struct plan));

	if (!printer)
		return op_error_nomem();
	printer->stream = stream;
	printer->style = *style;
	trace_seq_init(&printer->text);
	if (!printer->text.buffer ||
	    tep_set_function_resolver(stream->types.tep, resolve,
				      &stream->symbols))
		return op_error_nomem();
	OP_TRY(trace_fence_init(&printer->fence));
	OP_TRY(trace_tracers_init(&printer->tracers, stream));
	*ret = op_take(&printer);
	return NULL;
}

void trace_printer_destroy(struct trace_printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; i < printer->stream->types.entries.count; i++)
		trace_layout_destroy(printer->plans[i].layout);
	trace_tracers_clear(&printer->tracers);
	trace_fence_clear(&printer->fence);
	trace_seq_destroy(&printer->text);
	free(printer);
}

static struct tep_record record_of(struct trace_printer *printer)
{
	const struct trace_event *event = printer->event;

	return (struct tep_record){ .ts = event->time,
				    .size = (int)event->size,
				    .data = trace_fence_hold(&printer->fence,
							     event->data,
							     event->size),
				    .cpu = (int)event->cpu };
}

static void call_handler(void *context)
{
	struct trace_printer *printer = context;
	struct tep_event *parsed = printer->event->type->parsed;
	struct tep_record record = record_of(printer);

	printer->handler_wants_more = parsed->handler(&printer->text, &record,
						      parsed, parsed->context);
}

/* The library reads outside any line or text that does not end as usual. */
static void share_strings(struct trace_stream *stream)
{
	op_for_each (string, &stream->strings.table) {
		op_auto(free) char *quoted =
			op_format("\"%.*s\\n\"", (int)string->text.size,
				  string->text.data);

		if (quoted)
			tep_register_print_string(stream->types.tep, quoted,
						  string->key);
	}
}

static void call_library(void *context)
{
	struct trace_printer *printer = context;
	struct trace_stream *stream = printer->stream;
	struct tep_record record = record_of(printer);

	if (!printer->library_ready) {
		printer->library_ready = true;
		share_strings(stream);
	}
	/* Any plugin has had its turn. */
	printer->event->type->parsed->flags |= TEP_EVENT_FL_NOHANDLE;
	tep_print_event(stream->types.tep, &printer->text, &record, "%s",
			printer->style.raw ? TEP_PRINT_INFO_RAW :
					     TEP_PRINT_INFO);
}

static struct trace_bytes text_from(struct trace_printer *printer,
				    void (*call)(void *context),
				    const struct trace_event *event)
{
	struct trace_seq *text = &printer->text;

	printer->event = event;
	printer->handler_wants_more = false;
	trace_seq_reset(text);
	if (!trace_guarded(call, printer))
		return trace_bytes_of("[damaged]");
	size_t size = strnlen(text->buffer, text->len);

	size -= size && text->buffer[size - 1] == '\n';
	return (struct trace_bytes){ (const void *)text->buffer, size };
}

struct trace_bytes trace_printer_message(struct trace_printer *printer,
					 const struct trace_event *event)
{
	return text_from(printer, call_library, event);
}

/* A format may break a line; a name within it may not. */
static void put_library_text(struct trace_out *out, struct trace_bytes text,
			     const struct trace_event *event)
{
	size_t fields = memchr(text.data, '\n', text.size) ?
				event->type->field_count :
				0;

	for (size_t i = 0; i < fields; i++) {
		const struct trace_field *field = &event->type->fields[i];
		struct trace_bytes name = trace_field_text(field, event);

		if (field->kind == TRACE_FIELD_TEXT &&
		    memchr(name.data, '\n', name.size)) {
			trace_put_text(out, text);
			return;
		}
	}
	trace_put_lines(out, text);
}

static const struct plan *plan_for(struct trace_printer *printer,
				   const struct trace_type *type)
{
	struct plan *plan = &printer->plans[type->index];

	if (!plan->made && !printer->style.raw) {
		plan->layout = trace_layout_compile(type, printer->stream);
		plan->is_stack =
			trace_type_is(type, "ftrace", "kernel_stack") &&
			trace_type_field(type, "caller");
	}
	plan->made = true;
	return plan;
}

bool trace_printed_already(const struct trace_printer *printer)
{
	return trace_tracers_folded(&printer->tracers);
}

struct op_error *trace_print(struct trace_printer *printer,
			     struct trace_out *out,
			     const struct trace_event *event)
{
	const struct plan *plan = plan_for(printer, event->type);
	const struct trace_role *role =
		trace_role_of(printer->tracers.roles, event->type);
	bool plugins = !printer->style.raw && !printer->style.no_plugins;

	if (plugins && role->kind != TRACE_ROLE_NONE &&
	    role->kind != TRACE_ROLE_WAKING)
		return trace_put_role(&printer->tracers, out, role, event);
	if (plugins && plan->is_stack) {
		trace_put_stack(&printer->tracers, out, event);
		return NULL;
	}
	if (plugins && event->type->parsed->handler) {
		put_library_text(out, text_from(printer, call_handler, event),
				 event);
		if (!printer->handler_wants_more)
			return NULL;
	}
	if (plan->layout)
		trace_put_layout(out, plan->layout, event);
	else
		put_library_text(out, text_from(printer, call_library, event),
				 event);
	return NULL;
}
