#include "trace/report/origin.h"

#include "trace/report/dat.h"

static struct op_error *parse_tasks(char *list, struct trace_origin *origin)
{
	if (!strcmp(list, "all")) {
		origin->scope = TRACE_SCOPE_ALL_TASKS;
		return NULL;
	}
	origin->scope = TRACE_SCOPE_LISTED;
	for (char *item; (item = strsep(&list, ","));) {
		uint64_t tid;

		if (op_parse_number(item, 10, &tid))
			OP_TRY(op_vector_push(&origin->tids, tid));
	}
	return NULL;
}

/* Small enough that no time of a trace overflows with it. */
static int64_t parse_offset(const char *text)
{
	uint64_t offset;

	return op_parse_number(text, 10, &offset) && offset < INT64_MAX / 2 ?
		       (int64_t)offset :
		       0;
}

struct op_error *trace_origin_parse(char *text, struct trace_origin *ret)
{
	if (!op_starts_with(text, "optrace "))
		return NULL;
	for (char *value; (value = strsep(&text, " "));) {
		const char *key = strsep(&value, "=");

		if (!strcmp(key, "children") &&
		    ret->scope == TRACE_SCOPE_LISTED)
			ret->scope = TRACE_SCOPE_DESCENDANTS;
		if (!value)
			continue;
		if (!strcmp(key, "boot") && *value)
			ret->boot_id = value;
		else if (!strcmp(key, "wall"))
			ret->wall_offset = parse_offset(value);
		else if (!strcmp(key, "tasks"))
			OP_TRY(parse_tasks(value, ret));
		else if (!strcmp(key, "cpus") &&
			 op_failed(op_parse_ranges(value, TRACE_MOST_CPUS,
						   &ret->cpus)))
			op_vector_clear(&ret->cpus);
	}
	return NULL;
}

void trace_origin_clear(struct trace_origin *origin)
{
	op_vector_clear(&origin->tids);
	op_vector_clear(&origin->cpus);
}
