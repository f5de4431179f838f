/* ftrace's events and fields, under the names that LTTng's viewers look for. */
#include <ctype.h>

#include "libutil/op_text.h"
#include "trace/report/ctf.h"
#include "trace/report/roles.h"

enum {
	NAME_SIZE = 160,
	REAL_TIME_PRIORITIES = 100, /* LTTng counts from above these */
};

static void make_identifier(char *name)
{
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) ||
		    (at == name && isdigit(*at)))
			*at = '_';
}

static void name_event(const struct trace_type *type, char *name)
{
	static const struct {
		const char *system, *from, *to;
	} prefixes[] = {
		{ "syscalls", "sys_enter_", "syscall_entry_" },
		{ "syscalls", "sys_exit_", "syscall_exit_" },
		{ "irq", "softirq_", "irq_softirq_" },
		{ "timer", "hrtimer_", "timer_hrtimer_" },
		{ "power", "cpu_", "power_cpu_" },
		{ "irq_vectors", "", "x86_irq_vectors_" },
	};
	const char *prefix = "", *rest = type->name;

	for (size_t i = 0; i < OP_COUNT_OF(prefixes); i++)
		if (!strcmp(type->system, prefixes[i].system) &&
		    op_starts_with(type->name, prefixes[i].from)) {
			prefix = prefixes[i].to;
			rest += strlen(prefixes[i].from);
		}
	snprintf(name, NAME_SIZE, "%s%s", prefix, rest);
	make_identifier(name);
}

/* Whether @name is @word, or ends in an underscore and that. */
static bool ends_in(const char *name, const char *word)
{
	const char *last = strrchr(name, '_');

	return !strcmp(last ? last + 1 : name, word);
}

static bool is_priority(const struct trace_type *type,
			const struct trace_field *field)
{
	return !strcmp(type->system, "sched") && field->is_signed &&
	       field->kind == TRACE_FIELD_NUMBER &&
	       (ends_in(field->name, "prio") ||
		!strcmp(field->name, "oldprio") ||
		!strcmp(field->name, "newprio"));
}

/* Readers drop a leading underscore, and the library aborts on a repeat. */
static void name_field(const bt_field_class *payload,
		       const struct trace_type *type, size_t position,
		       char *name)
{
	const char *own = type->fields[position].name;

	snprintf(name, NAME_SIZE, "%.100s", own);
	make_identifier(name);
	size_t skipped = strspn(name, "_0123456789");

	memmove(name, name + skipped, strlen(name + skipped) + 1);
	if (!strcmp(type->system, "sched") && ends_in(name, "pid"))
		name[strlen(name) - 3] = 't';
	while (!*name || bt.field_class_structure_borrow_member_by_name_const(
				 payload, name))
		snprintf(name, NAME_SIZE, "field%zu", position++);
}

static bt_field_class *number_class(bt_trace_class *trace_class,
				    const struct trace_field *field)
{
	bt_field_class *class =
		field->is_signed ?
			bt.field_class_integer_signed_create(trace_class) :
			bt.field_class_integer_unsigned_create(trace_class);

	if (!class)
		return NULL;
	bt.field_class_integer_set_field_value_range(
		class, 8 * (uint64_t)field->item_size);
	if (field->is_pointer || trace_field_holds_code(field))
		bt.field_class_integer_set_preferred_display_base(
			class,
			BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
	return class;
}

static bt_field_class *field_class(bt_trace_class *trace_class,
				   const struct trace_field *field)
{
	if (field->kind == TRACE_FIELD_TEXT)
		return bt.field_class_string_create(trace_class);
	bt_field_class *number = number_class(trace_class, field);

	if (!number || field->kind == TRACE_FIELD_NUMBER)
		return number;
	bt_field_class *array =
		bt.field_class_array_dynamic_create(trace_class, number, NULL);

	bt.field_class_put_ref(number);
	return array;
}

static void put_class(bt_field_class *class)
{
	bt.field_class_put_ref(class);
}

OP_DEFINE_DROP(class, bt_field_class *, put_class)

static struct op_error *make_structure(bt_trace_class *trace_class,
				       const struct trace_type *type,
				       bt_field_class **ret)
{
	op_auto(class) bt_field_class *structure =
		bt.field_class_structure_create(trace_class);

	CTF_TRY(!structure);
	for (size_t i = 0; i < type->field_count; i++) {
		op_auto(class) bt_field_class *member =
			field_class(trace_class, &type->fields[i]);
		char name[NAME_SIZE];

		name_field(structure, type, i, name);
		CTF_TRY(!member || bt.field_class_structure_append_member(
					   structure, name, member));
	}
	*ret = op_take(&structure);
	return NULL;
}

struct op_error *ctf_add_contexts(bt_trace_class *trace_class,
				  bt_stream_class *stream_class)
{
	struct trace_field cpu = { .name = "cpu_id", .item_size = 4 };
	struct trace_field task[] = {
		{ .name = "tid", .item_size = 4, .is_signed = true },
		{ .name = "procname", .kind = TRACE_FIELD_TEXT },
	};
	const struct trace_type of_packets = { "", .fields = &cpu,
					       .field_count = 1 };
	const struct trace_type of_events = { "", .fields = task,
					      .field_count = 2 };
	op_auto(class) bt_field_class *packets = NULL;
	op_auto(class) bt_field_class *events = NULL;

	OP_TRY(make_structure(trace_class, &of_packets, &packets));
	OP_TRY(make_structure(trace_class, &of_events, &events));
	CTF_TRY(bt.stream_class_set_packet_context_field_class(stream_class,
							       packets));
	CTF_TRY(bt.stream_class_set_event_common_context_field_class(
		stream_class, events));
	return NULL;
}

struct op_error *ctf_add_type(bt_trace_class *trace_class,
			      bt_stream_class *stream_class,
			      const struct trace_type *type,
			      struct ctf_type *ret)
{
	op_auto(class) bt_field_class *payload = NULL;
	char name[NAME_SIZE];

	OP_TRY(make_structure(trace_class, type, &payload));
	ret->class = bt.event_class_create(stream_class);
	CTF_TRY(!ret->class);
	name_event(type, name);
	bool failed =
		bt.event_class_set_name(ret->class, name) ||
		bt.event_class_set_payload_field_class(ret->class, payload);

	bt.event_class_put_ref(ret->class);
	for (size_t i = 0; i < type->field_count && i < 64; i++)
		ret->priorities |= (uint64_t)is_priority(type, &type->fields[i])
				   << i;
	return failed ? ctf_failure() : NULL;
}

static void set_number(bt_field *to, const struct trace_field *field,
		       uint64_t value)
{
	if (field->is_signed)
		bt.field_integer_signed_set_value(to, (int64_t)value);
	else
		bt.field_integer_unsigned_set_value(to, value);
}

static struct op_error *set_text(bt_field *to, const void *text, size_t size)
{
	bt.field_string_clear(to);
	CTF_TRY(bt.field_string_append_with_length(to, text, size));
	return NULL;
}

static struct op_error *set_items(bt_field *to, const struct trace_field *field,
				  const struct trace_event *event)
{
	if (field->kind == TRACE_FIELD_TEXT) {
		struct trace_bytes text = trace_field_text(field, event);

		return set_text(to, text.data, text.size);
	}
	struct trace_bytes array = trace_field_bytes(field, event);
	size_t count = array.size / field->item_size;

	CTF_TRY(bt.field_array_dynamic_set_length(to, count));
	for (size_t i = 0; i < count; i++)
		set_number(bt.field_array_borrow_element_field_by_index(to, i),
			   field, trace_field_item(field, array, i));
	return NULL;
}

struct op_error *ctf_fill_event(bt_event *to, const struct ctf_type *type,
				const struct trace_event *event)
{
	bt_field *(*member)(bt_field *, uint64_t) =
		bt.field_structure_borrow_member_field_by_index;
	bt_field *context = bt.event_borrow_common_context_field(to);
	bt_field *payload = bt.event_borrow_payload_field(to);

	bt.field_integer_signed_set_value(member(context, 0), event->tid);
	OP_TRY(set_text(member(context, 1), event->comm, strlen(event->comm)));
	for (size_t i = 0; i < event->type->field_count; i++) {
		const struct trace_field *field = &event->type->fields[i];
		bool is_shifted = i < 64 && type->priorities >> i & 1;

		if (field->kind != TRACE_FIELD_NUMBER)
			OP_TRY(set_items(member(payload, i), field, event));
		else
			set_number(member(payload, i), field,
				   trace_field_number(field, event) -
					   (is_shifted ? REAL_TIME_PRIORITIES :
							 0));
	}
	return NULL;
}
