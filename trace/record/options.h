/* options.h: the command lines of record and start, checked for form only. */
#ifndef TRACE_RECORD_OPTIONS_H
#define TRACE_RECORD_OPTIONS_H
#include "libutil/op_text.h"

#define TRACE_DEFAULT_FILE "trace.dat"

/** What to follow and where to write, whichever way it is traced. */
struct trace_target {
	char *output;
	const char **command; /* or NULL */
	bool only_command; /* or else it merely sets the time */
	bool children;
	struct op_numbers pids;
	struct op_numbers cpus; /* empty for all */
	int64_t duration; /* nanoseconds, or 0 for no end */
};

static inline bool trace_target_has_tasks(const struct trace_target *target)
{
	return target->only_command || target->pids.count;
}

enum trace_choice_kind {
	TRACE_CHOICE_EVENTS,
	TRACE_CHOICE_EXCEPT,
	TRACE_CHOICE_KPROBE,
	TRACE_CHOICE_KRETPROBE,
};

/** One -e, --kprobe or --kretprobe, with the -f and -R that follow it. */
struct trace_choice {
	enum trace_choice_kind kind;
	char *text;
	char *filter; /* or NULL */
	struct op_texts triggers;
};

struct trace_request {
	struct trace_target target;
	OP_VECTOR(struct trace_choice) choices;
	char *tracer, *clock, *name; /* each may be NULL */
	struct op_texts functions, not_functions, graph_functions;
	struct op_texts switches; /* of -O */
	uint64_t buffer_kb; /* a CPU; 0 for the default */
	uint64_t max_depth; /* 0 for no limit */
	int stacks, function_stacks, all_functions;
	int all_cpus, snapshot; /* for Intel PT */
	int ignore_missing, trace_self, profile, dry_run, quiet;
};

/** @for_start leaves out what needs a process. Clear @ret in any case. */
struct op_error *trace_request_parse(int argc, const char **argv,
				     bool for_start, struct trace_request *ret);
void trace_request_clear(struct trace_request *options);
#define op_drop_trace_request trace_request_clear
#endif
