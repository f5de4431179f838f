/* op_counters.h: events that are counted, and not sampled. */
#ifndef OP_COUNTERS_H
#define OP_COUNTERS_H
#include "events/op_event.h"

/** What a counter says, in the kernel's order. Times are nanoseconds. */
struct op_reading {
	uint64_t count, enabled, running;
};

struct op_open_counter {
	int fd;
	uint32_t place, event; /* positions */
	struct op_reading last;
};

/** The caller fills in all but the last member, which starts zeroed. */
struct op_counters {
	/* Kernel mode is taken out of them where the kernel refuses it. */
	struct op_events *events;
	struct op_numbers places; /* tids, or CPUs: none stands for all */
	bool per_task;
	bool inherit; /* tasks' future threads and children count as theirs */
	bool from_exec; /* they start by themselves when the task runs exec */
	struct op_notifier notifier;
	OP_VECTOR(struct op_open_counter) opened;
};

/** Open them, not yet counting. The caller closes them in any case. */
struct op_error *op_counters_open(struct op_counters *counters);
void op_counters_close(struct op_counters *counters);
#define op_drop_counters op_counters_close
void op_counters_set_running(const struct op_counters *counters, bool on);

/**
 * What was counted since the last call, in @ret[place * events + event]. The
 * count of a multiplexed event is scaled to the whole time.
 */
void op_counters_read(struct op_counters *counters, struct op_reading *ret);

/** Whether @reading of @event is an estimate: it missed over 1% of the time. */
bool op_reading_is_scaled(const struct op_event *event,
			  const struct op_reading *reading);
#endif
