/* types.h: a file's kinds of event, each parsed when it is first wanted. */
#ifndef TRACE_REPORT_TYPES_H
#define TRACE_REPORT_TYPES_H
#include "trace/report/dat.h"

/** Ids take 16 bits, and a field ends within as many. */
enum {
	TRACE_TYPE_IDS = 1 << 16,
	TRACE_FIELD_REACH = 1 << 16
};

struct trace_type_entry {
	struct trace_type type; /* its names and index are set from the start */
	char *text; /* the format; NULL once parsing was tried */
};

struct trace_types {
	const struct dat_file *file;
	struct tep_handle *tep;
	struct tep_plugin_list *plugins;
	OP_VECTOR(struct trace_type_entry) entries;
	uint32_t *positions; /* by id: the index plus one, or 0 */
};

/** The caller clears @types, also after a failure. */
struct op_error *trace_types_init(struct trace_types *types,
				  const struct dat_file *file);
void trace_types_clear(struct trace_types *types);

/** Type @index with its fields; NULL if its format is damaged. */
const struct trace_type *trace_types_parse(struct trace_types *types,
					   uint32_t index);

static inline const struct trace_type *
trace_types_find(struct trace_types *types, uint16_t id)
{
	uint32_t position = types->positions[id];

	if (!position)
		return NULL;
	const struct trace_type *type =
		&types->entries.items[position - 1].type;

	return type->parsed ? type : trace_types_parse(types, position - 1);
}

static inline bool trace_type_is(const struct trace_type *type,
				 const char *system, const char *name)
{
	return !strcmp(type->name, name) && !strcmp(type->system, system);
}
#endif
