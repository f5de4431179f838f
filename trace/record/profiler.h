/* profiler.h: sampling beside a trace, by a child that calls op_record(). */
#ifndef TRACE_RECORD_PROFILER_H
#define TRACE_RECORD_PROFILER_H
#include <sys/types.h>

#include "trace/record/options.h"

/** The session directory is the trace file's name with this after it. */
#define TRACE_PROFILE_SUFFIX ".profile"

/**
 * Return once it samples what @target traces. @command is the pid for -F. Call
 * this before any thread is started. The child prints its own errors.
 */
struct op_error *trace_profiler_start(const struct trace_target *target,
				      pid_t command, pid_t *ret);
/** Wait until the profile is written, and set *@profiler to 0. */
struct op_error *trace_profiler_finish(pid_t *profiler);
#endif
