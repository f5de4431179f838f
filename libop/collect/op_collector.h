/*
 * op_collector.h: the pipeline from records in time order to a profile. It
 * knows nothing of rings or disks, so tests feed it made-up records. No
 * locking.
 */
#ifndef OP_COLLECTOR_H
#define OP_COLLECTOR_H
#include "events/op_event.h"
#include "libop/collect/op_stacks.h"
#include "libop/process/op_cgroups.h"

/** Takes each flush in place of a session, in the collector's process. */
struct op_sink {
	struct op_error *(*take)(void *context, const struct op_profile *flush);
	void *context;
	int64_t interval; /* nanoseconds between flushes; the first is sooner */
};

/** How user stacks are to be got: --unwind. */
enum op_unwinding {
	OP_UNWIND_AUTO,
	OP_UNWIND_KERNEL,
	OP_UNWIND_COPY,
	OP_UNWIND_FP,
	OP_UNWIND_CHECK, /* in the kernel and from a copy, and compared */
};

/** What the user chose. */
struct op_collector_settings {
	struct op_events events;
	struct op_search search;
	char *vmlinux; /* or NULL */
	struct op_texts only_images; /* paths; empty for all */
	uint32_t separation; /* of enum op_separation */
	uint32_t max_depth; /* of stacks; 0 to record none */
	enum op_unwinding unwinding;
	bool off_cpu; /* waits are recorded too; it needs stacks */
	char *unwinder; /* the one that was chosen and why, in words; or NULL */
	int64_t resolution; /* of times, in nanoseconds; 0 for a second */
	char *target; /* what is recorded, in words; or NULL */
	const struct op_sink *sink; /* or NULL */
};

void op_collector_settings_clear(struct op_collector_settings *settings);

/** What a collector is given. All of it must outlive the collector. */
struct op_collector_setup {
	const struct op_collector_settings *settings;
	struct op_broker broker;
	struct op_kallsyms_query *kallsyms; /* or NULL */
	struct op_quarantine *quarantine;
	uint8_t run_id[16];
	bool follow_all; /* or only the processes added to tasks, and theirs */
};

struct op_collector {
	const struct op_collector_setup *setup;
	struct op_search search; /* the settings', but through the broker */
	struct op_profile profile; /* its events and accounts are in order */
	struct op_frames frames;
	struct op_stacks stacks;
	struct op_tasks tasks;
	struct op_cgroups cgroups;
	int64_t wall_offset; /* CLOCK_REALTIME less CLOCK_MONOTONIC */
	uint64_t process_records; /* ever */
	uint64_t kernel_samples; /* since a flusher took them */
	const char *comm_of_pid_0;
	uint8_t exit_status; /* of the recorded command, once it has ended */
	/* Each sample gets a row of its own, so counts may have equal keys. */
	bool appends_counts;
	bool needs_scan; /* some process must be read from /proc */
};

/** The caller clears @collector in any case, and does not move it. */
struct op_error *op_collector_init(struct op_collector *collector,
				   const struct op_collector_setup *setup);
void op_collector_clear(struct op_collector *collector);
#define op_drop_collector op_collector_clear

/** An op_record_handler for a collector. Fails only with OP_ERROR_NOMEM. */
struct op_error *op_collector_apply(void *context,
				    const struct op_record *record);

/** Take hold of the files that @process has mapped, unless that can wait. */
struct op_error *op_collector_hold_files(struct op_collector *collector,
					 const struct op_process *process);
/** Follow the wall clock, and let go of what has ended. Call it now and then.
 */
struct op_error *op_collector_tidy(struct op_collector *collector, int64_t now);

static inline uint64_t *op_collector_counters(struct op_collector *collector,
					      uint32_t event)
{
	return collector->profile.accounts.items[event].counters;
}

/** Move everything since the last time to the empty @ret, and start afresh. */
struct op_error *op_collector_take(struct op_collector *collector,
				   bool finished, struct op_profile *ret);
#endif
