/* guard.h: a process that cleans up if ours dies, in whatever way. */
#ifndef TRACE_RECORD_GUARD_H
#define TRACE_RECORD_GUARD_H
#include <sys/types.h>

#include "libutil/op_error.h"

/** A zeroed one is none. */
struct trace_guard {
	pid_t pid;
	int socket; /* later children must close it */
};

/**
 * Once we have died, it calls @clean_up with @name. It does not keep our
 * descriptor @lock. Call this before any thread is started.
 */
struct op_error *
trace_guard_post(struct op_error *(*clean_up)(const char *name),
		 const char *name, int lock, struct trace_guard *ret);
/** It ends without cleaning up. */
void trace_guard_dismiss(struct trace_guard *guard);
#endif
