#include "trace/report/roles.h"

#include "trace/report/types.h"

#define WAKE_FIELDS                                            \
	4,                                                     \
	{                                                      \
		"comm", "pid", "prio", "target_cpu", "success" \
	}

/* The fields are in the order of struct trace_role, the required ones first. */
static const struct {
	const char *system, *name;
	enum trace_role_kind kind;
	size_t required;
	const char *fields[TRACE_ROLE_FIELDS];
} known[] = {
	{ "sched",
	  "sched_switch",
	  TRACE_ROLE_SWITCH,
	  7,
	  { "prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm",
	    "next_pid", "next_prio" } },
	{ "sched", "sched_waking", TRACE_ROLE_WAKING, WAKE_FIELDS },
	{ "sched", "sched_wakeup", TRACE_ROLE_WAKEUP, WAKE_FIELDS },
	{ "sched", "sched_wakeup_new", TRACE_ROLE_WAKEUP, WAKE_FIELDS },
	{ "ftrace", "function", TRACE_ROLE_FUNCTION, 2, { "ip", "parent_ip" } },
	{ "ftrace",
	  "funcgraph_entry",
	  TRACE_ROLE_ENTRY,
	  2,
	  { "func", "depth" } },
	{ "ftrace",
	  "funcgraph_exit",
	  TRACE_ROLE_EXIT,
	  4,
	  { "func", "depth", "calltime", "rettime" } },
};

struct trace_role trace_role_find(const struct trace_type *type)
{
	struct trace_role role = { .kind = TRACE_ROLE_NONE };
	size_t i = 0;

	while (!trace_type_is(type, known[i].system, known[i].name))
		if (++i == OP_COUNT_OF(known))
			return role;
	for (size_t k = 0; k < TRACE_ROLE_FIELDS && known[i].fields[k]; k++) {
		role.fields[k] = trace_type_field(type, known[i].fields[k]);
		if (!role.fields[k] && k < known[i].required)
			return role;
	}
	role.kind = known[i].kind;
	return role;
}

bool trace_field_holds_code(const struct trace_field *field)
{
	static const char *const names[] = { "ip",	  "parent_ip",
					     "func",	  "function",
					     "caller",	  "call_site",
					     "__probe_ip" };

	for (size_t i = 0; field->item_size >= 4 && i < OP_COUNT_OF(names); i++)
		if (*field->name == *names[i] && !strcmp(field->name, names[i]))
			return true;
	return false;
}
