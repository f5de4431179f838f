/* JSON lines: an object for each event and each loss. */
#include "trace/report/formats.h"
#include "trace/report/out.h"
#include "trace/report/printer.h"
#include "trace/report/roles.h"

struct json {
	struct trace_stream *stream;
	struct trace_printer *printer;
	struct trace_out out;
};

static void put_place(struct trace_out *out, int64_t time, uint32_t cpu,
		      const char *instance)
{
	trace_put_string(out, "{\"time\":");
	trace_put_signed(out, time, 0, ' ');
	trace_put_string(out, ",\"cpu\":");
	trace_put_unsigned(out, cpu, 0, ' ');
	if (*instance) {
		trace_put_string(out, ",\"instance\":");
		trace_put_json(out, trace_bytes_of(instance));
	}
}

static void put_key(struct trace_out *out, const char *name, bool first)
{
	if (!first)
		trace_put_char(out, ',');
	trace_put_json(out, trace_bytes_of(name));
	trace_put_char(out, ':');
}

static void put_function(struct json *json, uint64_t address)
{
	const char *name =
		trace_symbol_at(&json->stream->symbols, address).name;

	if (name)
		trace_put_json(&json->out, trace_bytes_of(name));
	else
		trace_put_string(&json->out, "null");
}

static void put_functions(struct json *json, const struct trace_field *field,
			  const struct trace_event *event)
{
	struct trace_bytes array = trace_field_bytes(field, event);

	if (field->kind == TRACE_FIELD_NUMBER) {
		put_function(json, trace_field_bits(field, event));
		return;
	}
	trace_put_char(&json->out, '[');
	for (size_t i = 0; i < array.size / field->item_size; i++) {
		if (i)
			trace_put_char(&json->out, ',');
		put_function(json, trace_field_item(field, array, i));
	}
	trace_put_char(&json->out, ']');
}

static void put_symbols(struct json *json, const struct trace_event *event)
{
	bool first = true;

	for (size_t i = 0; i < event->type->field_count; i++) {
		const struct trace_field *field = &event->type->fields[i];

		if (!trace_field_holds_code(field))
			continue;
		if (first)
			trace_put_string(&json->out, "},\"symbols\":{");
		put_key(&json->out, field->name, first);
		put_functions(json, field, event);
		first = false;
	}
}

static struct op_error *put_event(void *context,
				  const struct trace_event *event)
{
	struct json *json = context;
	struct trace_out *out = &json->out;
	const struct trace_type *type = event->type;

	put_place(out, event->time, event->cpu, event->instance);
	trace_put_string(out, ",\"pid\":");
	trace_put_signed(out, event->tid, 0, ' ');
	trace_put_string(out, ",\"comm\":");
	trace_put_json(out, trace_bytes_of(event->comm));
	trace_put_string(out, ",\"system\":");
	trace_put_json(out, trace_bytes_of(type->system));
	trace_put_string(out, ",\"event\":");
	trace_put_json(out, trace_bytes_of(type->name));
	trace_put_string(out, ",\"fields\":{");
	for (size_t i = 0; i < type->field_count; i++) {
		put_key(out, type->fields[i].name, !i);
		trace_put_json_field(out, &type->fields[i], event);
	}
	if (json->stream)
		put_symbols(json, event);
	trace_put_char(out, '}');
	if (json->printer && trace_type_has_message(type)) {
		put_key(out, "message", false);
		trace_put_json(out,
			       trace_printer_message(json->printer, event));
	}
	trace_put_string(out, "}\n");
	return trace_out_status(out);
}

static struct op_error *put_loss(void *context, const struct trace_loss *loss)
{
	struct trace_out *out = &((struct json *)context)->out;

	put_place(out, loss->end, loss->cpu, loss->instance);
	trace_put_string(out, ",\"since\":");
	trace_put_signed(out, loss->begin, 0, ' ');
	trace_put_string(out, ",\"lost\":");
	if (loss->count)
		trace_put_unsigned(out, loss->count, 0, ' ');
	else
		trace_put_string(out, "null");
	trace_put_string(out, "}\n");
	return NULL;
}

struct op_error *trace_write_json(const struct trace_report *report)
{
	op_auto(trace_printer) struct trace_printer *printer = NULL;
	struct trace_stream *stream = report->source->stream;

	if (stream)
		OP_TRY(trace_printer_create(stream, &(struct trace_style){},
					    &printer));
	struct json json = { stream, printer, { .file = report->out } };

	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &json,
						   .event = put_event,
						   .loss = put_loss }));
	return trace_out_finish(&json.out);
}
