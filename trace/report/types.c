#include "trace/report/types.h"

#include <event-parse.h>

#include "trace/report/guard.h"

const struct trace_field *trace_type_field(const struct trace_type *type,
					   const char *name)
{
	for (size_t i = 0; i < type->field_count; i++)
		if (!strcmp(type->fields[i].name, name))
			return &type->fields[i];
	return NULL;
}

static bool is_number_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static enum trace_field_place place_of(const struct tep_format_field *field)
{
	if (field->flags & TEP_FIELD_IS_RELATIVE)
		return TRACE_PLACE_RELATIVE;
	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		return TRACE_PLACE_DYNAMIC;
	/* A stack is declared with 8 callers, however many it has. */
	if (!field->size || (!strcmp(field->event->name, "kernel_stack") &&
			     !strcmp(field->name, "caller")))
		return TRACE_PLACE_REST;
	return TRACE_PLACE_FIXED;
}

static struct trace_field describe(const struct tep_format_field *from,
				   const struct dat_file *file)
{
	struct trace_field field = {
		.name = from->name,
		.c_type = from->type,
		.place = place_of(from),
		.offset = from->offset,
		.size = from->size,
		.item_size = from->size,
		.is_signed = from->flags & TEP_FIELD_IS_SIGNED,
		.is_pointer = from->flags & TEP_FIELD_IS_POINTER,
		.big_endian = file->big_endian,
	};

	if (field.place == TRACE_PLACE_FIXED && is_number_size(field.size) &&
	    !(from->flags & TEP_FIELD_IS_ARRAY))
		return field;
	/* libtraceevent takes arrays of u8, such as addresses, for text too. */
	bool text = strstr(from->type, "char") && !field.is_pointer &&
		    !strstr(from->type, "unsigned");

	field.kind = text ? TRACE_FIELD_TEXT : TRACE_FIELD_ARRAY;
	field.item_size = from->elementsize;
	if (field.place == TRACE_PLACE_REST && from->flags & TEP_FIELD_IS_LONG)
		field.item_size = file->long_size;
	if (text || !is_number_size(field.item_size))
		field.item_size = 1;
	return field;
}

/* After a failure the library leaves some fields, and no count. */
static bool are_sound(const struct tep_format_field *field, int count)
{
	for (; field; field = field->next, count--)
		if (!field->name || !field->type || field->offset < 0 ||
		    field->size < 0 ||
		    field->size > TRACE_FIELD_REACH - field->offset)
			return false;
	return !count;
}

struct parsing {
	struct tep_handle *tep;
	const char *text, *system;
	struct tep_event *result;
};

static void parse(void *context)
{
	struct parsing *job = context;

	tep_parse_format(job->tep, &job->result, job->text, strlen(job->text),
			 job->system);
}

const struct trace_type *trace_types_parse(struct trace_types *types,
					   uint32_t index)
{
	struct trace_type *type = &types->entries.items[index].type;
	const char *text = op_take(&types->entries.items[index].text);
	struct parsing job = { types->tep, text, type->system, NULL };

	if (!text)
		return type->parsed ? type : NULL;
	struct tep_event *parsed =
		trace_guarded(parse, &job) ? job.result : NULL;

	if (!parsed ||
	    !are_sound(parsed->format.common_fields,
		       parsed->format.nr_common) ||
	    !are_sound(parsed->format.fields, parsed->format.nr_fields))
		return NULL;
	type->fields =
		calloc(parsed->format.nr_fields + 1, sizeof(*type->fields));
	if (!type->fields)
		return NULL;
	for (struct tep_format_field *field = parsed->format.fields; field;
	     field = field->next)
		type->fields[type->field_count++] =
			describe(field, types->file);
	type->parsed = parsed;
	return type;
}

/* A format begins "name: NAME\nID: NUMBER\n". */
static struct op_error *add_entry(struct trace_types *types,
				  const struct dat_format *format)
{
	const char *id_line = strstr(format->text, "\nID: ");

	if (!op_starts_with(format->text, "name: ") || !id_line)
		return NULL;
	const char *name = format->text + strlen("name: ");
	unsigned long id = strtoul(id_line + strlen("\nID: "), NULL, 10);

	if (id >= TRACE_TYPE_IDS || types->positions[id])
		return NULL;
	OP_TRY(op_vector_reserve(&types->entries, 1));
	struct trace_type type = { .system = format->system,
				   .name = strndup(name, strcspn(name, "\n")),
				   .index = types->entries.count };

	if (!type.name)
		return op_error_nomem();
	types->entries.items[types->entries.count++] =
		(struct trace_type_entry){ type, format->text };
	types->positions[id] = types->entries.count;
	return NULL;
}

struct op_error *trace_types_init(struct trace_types *types,
				  const struct dat_file *file)
{
	*types = (struct trace_types){
		.file = file,
		.tep = tep_alloc(),
		.positions = calloc(TRACE_TYPE_IDS, sizeof(uint32_t)),
	};
	if (!types->tep || !types->positions)
		return op_error_nomem();
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(types->tep, file->big_endian ?
						   TEP_BIG_ENDIAN :
						   TEP_LITTLE_ENDIAN);
	tep_set_long_size(types->tep, (int)file->long_size);
	tep_set_page_size(types->tep, (int)file->page_size);
	tep_set_cpus(types->tep, (int)file->cpu_count);
	/* Before any parsing, or they would not know their events. */
	types->plugins = tep_load_plugins(types->tep);
	op_for_each (format, &file->formats)
		OP_TRY(add_entry(types, format));
	return NULL;
}

void trace_types_clear(struct trace_types *types)
{
	op_for_each (entry, &types->entries) {
		free((char *)entry->type.name);
		free(entry->type.fields);
	}
	op_vector_clear(&types->entries);
	free(op_take(&types->positions));
	if (types->plugins)
		tep_unload_plugins(op_take(&types->plugins), types->tep);
	tep_free(op_take(&types->tep));
}
