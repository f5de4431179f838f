/* op_perf_open.h: perf_event_open, and what each of its refusals means. */
#ifndef OP_PERF_OPEN_H
#define OP_PERF_OPEN_H
#include <linux/perf_event.h>
#include <stdbool.h>

#include "events/op_event.h"

/** Whom an event watches, on one CPU. */
struct op_perf_target {
	int cpu;
	int task; /* a tid, 0 for the caller, or -1 for all */
	int cgroup; /* a descriptor of its directory, or -1 */
};

/** Returns a descriptor, or -1 and sets errno. */
int op_perf_open(const struct perf_event_attr *attr,
		 struct op_perf_target target);

/** Whether the kernel takes @attr for @target. If not, errno says why. */
bool op_perf_accepts(const struct perf_event_attr *attr,
		     struct op_perf_target target);

/** The cause and cure of the failure @code of op_perf_open() for @what. */
OP_FAILS struct op_error *op_perf_refusal(int code, const char *what,
					  const struct perf_event_attr *attr,
					  struct op_perf_target target);

/** List the CPUs that are online. Fails if one of @wanted is not. */
struct op_error *op_perf_online_cpus(const struct op_numbers *wanted,
				     struct op_numbers *ret);

/**
 * If the caller may not watch the kernel, take that mode out of the @events
 * that did not ask for it, and say that it is @doing user code only.
 */
void op_perf_leave_out_refused_kernel(struct op_events *events,
				      const char *doing,
				      const struct op_notifier *notifier);

/** Each event, task and CPU takes one. Fork any command first. */
void op_perf_allow_all_descriptors(void);

/** A number from /proc/sys/kernel/@name, or @fallback. */
long op_kernel_setting(const char *name, long fallback);
#endif
