/* roles.h: the events that mean something to us, and their fields. */
#ifndef TRACE_REPORT_ROLES_H
#define TRACE_REPORT_ROLES_H
#include "trace/report/event.h"

enum trace_role_kind {
	TRACE_ROLE_UNKNOWN, /* not looked at yet */
	TRACE_ROLE_NONE,
	TRACE_ROLE_SWITCH,
	TRACE_ROLE_WAKING,
	TRACE_ROLE_WAKEUP,
	TRACE_ROLE_FUNCTION,
	TRACE_ROLE_ENTRY,
	TRACE_ROLE_EXIT,
};

enum {
	TRACE_ROLE_FIELDS = 7
};

/** Only what is marked as optional may be NULL. */
struct trace_role {
	enum trace_role_kind kind;
	union {
		const struct trace_field *fields[TRACE_ROLE_FIELDS];
		struct {
			const struct trace_field *prev_comm, *prev_pid,
				*prev_prio, *prev_state, *next_comm, *next_pid,
				*next_prio;
		};
		struct {
			const struct trace_field *comm, *pid, *prio,
				*target_cpu;
			const struct trace_field *success; /* optional */
		};
		struct {
			const struct trace_field *ip, *parent_ip;
		};
		struct {
			const struct trace_field *func, *depth;
			const struct trace_field *calltime,
				*rettime; /* exits' */
		};
	};
};

struct trace_role trace_role_find(const struct trace_type *type);
/** Whether its numbers are addresses of kernel code. */
bool trace_field_holds_code(const struct trace_field *field);

/** @roles starts zeroed, and has an item for each type. */
static inline const struct trace_role *
trace_role_of(struct trace_role *roles, const struct trace_type *type)
{
	if (!roles[type->index].kind)
		roles[type->index] = trace_role_find(type);
	return &roles[type->index];
}

/** In nanoseconds, from an event of TRACE_ROLE_EXIT. */
static inline int64_t trace_exit_duration(const struct trace_role *role,
					  const struct trace_event *event)
{
	int64_t duration = (int64_t)(trace_field_bits(role->rettime, event) -
				     trace_field_bits(role->calltime, event));

	return duration < 0 ? 0 : duration;
}
#endif
