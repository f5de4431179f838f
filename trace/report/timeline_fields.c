/*
 * The fields of a timeline's events. A cell is twice a number, or else one more
 * than twice a row of "texts".
 */
#include <inttypes.h>

#include "trace/report/roles.h"
#include "trace/report/stream.h"
#include "trace/report/timeline.h"

/* Scripts' numbers are exact up to twice this. */
#define LARGEST_NUMBER ((UINT64_C(1) << 52) - 1)

static bool shows_message(const struct timeline *timeline,
			  const struct trace_type *type)
{
	return timeline->printer && trace_type_has_message(type);
}

void timeline_add_type(struct timeline *timeline, const struct trace_type *type)
{
	struct op_html_table *names = timeline->field_names;

	op_html_text(timeline->types, type->system);
	op_html_text(timeline->types, type->name);
	if (shows_message(timeline, type)) {
		op_html_number(timeline->types, 1);
		op_html_text(names, "message");
		return;
	}
	op_html_number(timeline->types, type->field_count);
	for (size_t i = 0; i < type->field_count; i++)
		op_html_text(names, type->fields[i].name);
}

static bool reads_as_number(const struct trace_field *field, uint64_t value)
{
	return value <= LARGEST_NUMBER && !field->is_pointer &&
	       !trace_field_holds_code(field);
}

static struct op_error *spell_number(struct timeline *timeline,
				     const struct trace_field *field,
				     uint64_t value)
{
	struct trace_stream *stream = timeline->report->source->stream;
	bool is_code = trace_field_holds_code(field);
	const char *text = NULL;
	char digits[24];

	if (is_code && stream)
		text = trace_symbol_at(&stream->symbols, value).name;
	if (!text &&
	    (is_code || field->is_pointer || (!field->is_signed && value > 9)))
		snprintf(digits, sizeof(digits), "0x%" PRIx64, value);
	else if (!text)
		snprintf(digits, sizeof(digits), "%" PRId64, (int64_t)value);
	text = text ?: digits;
	return op_buffer_append(&timeline->scratch, text, strlen(text));
}

static struct op_error *spell_text(struct timeline *timeline,
				   struct trace_bytes text)
{
	text.size -= text.size && text.data[text.size - 1] == '\n';
	return op_buffer_append(&timeline->scratch, text.data, text.size);
}

static struct op_error *spell(struct timeline *timeline,
			      const struct trace_field *field,
			      const struct trace_event *event)
{
	struct trace_bytes bytes = trace_field_bytes(field, event);

	if (field->kind == TRACE_FIELD_NUMBER)
		return spell_number(timeline, field,
				    trace_field_number(field, event));
	if (field->kind == TRACE_FIELD_TEXT)
		return spell_text(timeline, trace_field_text(field, event));
	for (size_t i = 0; i < bytes.size / field->item_size; i++) {
		OP_TRY(op_buffer_append(&timeline->scratch, ",", i ? 1 : 0));
		OP_TRY(spell_number(timeline, field,
				    trace_field_item(field, bytes, i)));
	}
	return NULL;
}

static struct op_error *add_spelled(struct timeline *timeline)
{
	op_string text = 0;

	OP_TRY(op_vector_push(&timeline->scratch, 0));
	OP_TRY(op_strings_intern(&timeline->texts,
				 (const char *)timeline->scratch.items, &text));
	timeline->scratch.count = 0;
	op_html_number(timeline->cells, 2 * (uint64_t)text + 1);
	return NULL;
}

static struct op_error *add_field(struct timeline *timeline,
				  const struct trace_field *field,
				  const struct trace_event *event)
{
	if (field->kind == TRACE_FIELD_NUMBER) {
		uint64_t value = trace_field_number(field, event);

		if (reads_as_number(field, value)) {
			op_html_number(timeline->cells, 2 * value);
			return NULL;
		}
	}
	OP_TRY(spell(timeline, field, event));
	return add_spelled(timeline);
}

struct op_error *timeline_add_fields(struct timeline *timeline,
				     const struct trace_event *event)
{
	if (shows_message(timeline, event->type)) {
		OP_TRY(spell_text(timeline, trace_printer_message(
						    timeline->printer, event)));
		return add_spelled(timeline);
	}
	for (size_t i = 0; i < event->type->field_count; i++)
		OP_TRY(add_field(timeline, &event->type->fields[i], event));
	timeline->cell_count += event->type->field_count;
	return NULL;
}
