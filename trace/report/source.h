/*
 * source.h: what every output is written from: events in time order, and what
 * follows from them. Names are untrusted text. The structures, and the names of
 * tasks in them, are valid only during the call that hands them over.
 */
#ifndef TRACE_REPORT_SOURCE_H
#define TRACE_REPORT_SOURCE_H
#include "libutil/op_error.h"
#include "trace/report/event.h"

/** The kernel dropped events of one CPU between two that it kept. */
struct trace_loss {
	int64_t begin, end; /* begin is the trace's start if none came before */
	uint32_t cpu;
	uint64_t count; /* 0 if the kernel did not say */
	const char *instance;
	/* A gap in an instruction trace has these too; else they are zero. */
	const char *reason, *comm;
	int32_t tid;
};

/** A task was on a CPU. Idle tasks, with tid 0, have runs too. */
struct trace_run {
	int64_t begin, end;
	uint32_t cpu;
	int32_t tid;
	const char *comm;
	char state; /* in which it left: 'R', 'S', 'D'...; '?' if not seen */
	bool cut; /* an end lies outside the trace, the time range or in a loss
		   */
	bool migrated; /* its run before was on another CPU */
};

/** A task was woken at begin, and got a CPU at end. */
struct trace_wakeup {
	int64_t begin, end;
	uint32_t cpu, waker_cpu;
	int32_t tid, waker_tid;
	const char *comm;
};

/** A function call. At its entry only the members down to depth are set. */
struct trace_call {
	/* One pointer a function, valid for as long as the source is. */
	const char *name;
	int64_t begin;
	uint32_t cpu; /* at the entry, then at the exit */
	int32_t tid; /* the idle tasks share 0, and have a stack a CPU */
	const char *comm;
	uint32_t depth; /* 0 is outermost */
	int64_t end;
	/* As the tracer measured it, which may be a little off end - begin. */
	int64_t duration;
	int64_t self; /* duration, less that of the calls that it made */
	bool recursive; /* a call of the same function encloses it */
	bool cut; /* its exit was not seen: end is when its task last was */
	bool entry_unseen; /* it was never announced as entered */
};

/**
 * Any member may be NULL, and what nobody asks for is not worked out. An error
 * ends the walk. Events and entries come in time order, a loss just before the
 * event that ends it, and the rest when it ends (if cut, maybe later).
 *
 * The user's choice of tasks, CPUs and time applies to everything; that of
 * events and fields only to events. Runs are clipped to the time range; calls
 * and wake-ups belong to it if they begin in it.
 */
struct trace_visitor {
	void *context;
	struct op_error *(*event)(void *context,
				  const struct trace_event *event);
	struct op_error *(*loss)(void *context, const struct trace_loss *loss);
	struct op_error *(*run)(void *context, const struct trace_run *run);
	struct op_error *(*wakeup)(void *context,
				   const struct trace_wakeup *wakeup);
	struct op_error *(*enter)(void *context, const struct trace_call *call);
	struct op_error *(*leave)(void *context, const struct trace_call *call);
	/*
	 * At the end, if runs or wake-ups were wanted: the recording followed
	 * only some tasks, and saw this one just where it met them. Its runs
	 * and wake-ups may span switches that were left out.
	 */
	struct op_error *(*unfollowed)(void *context, int32_t tid);
};

struct trace_source {
	const char *path;
	const char *clock; /* "local", "mono"...; "" if unknown */
	const char *uname; /* or "" */
	bool in_nanoseconds; /* else times are a counter's ticks */
	bool lacks_times, lacks_cpus; /* then each is 0 */
	int fd; /* of its file */
	uint32_t cpu_count; /* above every CPU's number */
	int64_t start; /* of the first event, chosen or not */
	/* For names of addresses and such; NULL unless this is a trace.dat. */
	struct trace_stream *stream;
	/* Goes through everything from the start, as often as it is called. */
	struct op_error *(*walk)(struct trace_source *source,
				 const struct trace_visitor *visitor);
	/* Raises *ret to just after the last event, before any walk. */
	struct op_error *(*find_end)(struct trace_source *source, int64_t *ret);
};

static inline struct op_error *trace_walk(struct trace_source *source,
					  const struct trace_visitor *visitor)
{
	return source->walk(source, visitor);
}
#endif
