/*
 * session.h: our share of tracefs. A session is the instance NAME; or the top
 * level, with the instance NAME.top as its journal. Either way its probes are
 * the group NAME. So its name is enough for any process to remove it.
 */
#ifndef TRACE_RECORD_SESSION_H
#define TRACE_RECORD_SESSION_H
#include "trace/record/control.h"
#include "trace/record/guard.h"
#include "trace/record/plan.h"

#define TRACE_FLIGHT_PREFIX "optrace_flight"

enum {
	TRACE_NAME_SIZE = 56
};

struct trace_session {
	const char *name; /* NULL while there is nothing to remove */
	struct tracefs_instance *buffer; /* NULL for the top level */
	struct tracefs_instance *journal; /* or NULL */
	struct trace_guard guard;
	int claim; /* a lock, by which others know that we live */
	int fuse; /* when it is closed, the kernel stops tracing */
};

#define TRACE_NO_SESSION ((struct trace_session){ .claim = -1, .fuse = -1 })

/** A name for a session that ends with this process. */
void trace_session_name(char name[TRACE_NAME_SIZE]);

/**
 * Make the session, with a guard, and carry out @plan, which must outlive it.
 * Sessions whose process and guard have both died are removed on the way.
 * After a failure too, the caller calls trace_session_remove().
 */
struct op_error *trace_session_create(const struct trace_plan *plan,
				      const struct op_notifier *notifier,
				      struct trace_session *session);
/** Have the kernel stop tracing if we die, even along with the guard. */
struct op_error *trace_session_fit_fuse(struct trace_session *session);
/** Take one more step, such as setting tracing_on. */
struct op_error *trace_session_step(struct trace_session *session,
				    enum trace_step_kind kind, const char *file,
				    const char *value);

/** Take hold of a session that was left running. OP_ERROR_MISSING if none. */
struct op_error *trace_session_find(const char *name,
				    struct trace_session *session);
/** Leave it running. */
void trace_session_leave(struct trace_session *session);
#define op_drop_trace_session trace_session_leave
/** Put tracefs back as it was. No file of the session may be open. */
struct op_error *trace_session_remove(struct trace_session *session);
/** Remove the sessions whose process has died, and say so. */
struct op_error *trace_session_sweep(const struct op_notifier *notifier,
				     bool *found);
#endif
