/* plan.h: the writes to tracefs that a command line asks for, in their order.
 */
#ifndef TRACE_RECORD_PLAN_H
#define TRACE_RECORD_PLAN_H
#include <sys/types.h>

#include "trace/record/options.h"

#define TRACE_KPROBES "kprobe_events"

enum trace_step_kind {
	TRACE_STEP_SET,
	TRACE_STEP_TRY, /* as SET, but some kernels lack the file */
	TRACE_STEP_ADD, /* a line to a list */
	TRACE_STEP_FUNCTION, /* as ADD, of a pattern */
	TRACE_STEP_PROBE, /* as ADD, always at the top level */
};

struct trace_step {
	enum trace_step_kind kind;
	/* Of neighbours with one number, other than 0, only one must succeed.
	 */
	uint32_t group;
	char *file, *value;
};

struct trace_plan {
	const char *name; /* of the instance, and of the group of its probes */
	bool at_top; /* since the kernel has some setting only there */
	bool has_addresses; /* whichever events there are */
	OP_VECTOR(struct trace_step) steps; /* they leave tracing_on at 0 */
	uint32_t groups;
};

/**
 * Check @options against this kernel, changing nothing. @command is the pid for
 * -F, or 0 in a dry run. @name must outlive @ret, which is cleared in any case.
 */
struct op_error *trace_plan_make(const struct trace_request *options,
				 const char *name, pid_t command,
				 struct trace_plan *ret);
/** Check the functions too, as the kernel would, and print the steps. */
struct op_error *trace_plan_show(const struct trace_plan *plan);
void trace_plan_clear(struct trace_plan *plan);
#define op_drop_trace_plan trace_plan_clear

/* The rest is for the planner's own files. */

OP_PRINTF(4)
struct op_error *trace_plan_add(struct trace_plan *plan,
				enum trace_step_kind kind, const char *file,
				const char *format, ...);
struct op_error *trace_plan_events(struct trace_plan *plan,
				   const struct trace_request *options);
struct op_error *trace_plan_tracer(struct trace_plan *plan,
				   const struct trace_request *options);
/** Also decides whether the tracer needs the top level. */
struct op_error *trace_check_tracer(struct trace_plan *plan,
				    const struct trace_request *options);

static inline bool trace_has_tracer(const struct trace_request *options)
{
	return options->tracer && __builtin_strcmp(options->tracer, "nop");
}
#endif
