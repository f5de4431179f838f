/*
 * op_sampler.h: the open events of one recording. The broker opens them; each
 * collector that it forks inherits them and maps their rings.
 */
#ifndef OP_SAMPLER_H
#define OP_SAMPLER_H
#include "events/op_event.h"
#include "libutil/op_table.h"
#include "libutil/op_text.h"

/* A record ends at 64 KiB, and this leaves room for the rest of a sample. */
enum {
	OP_STACK_COPY_SIZE = 62 << 10,
	OP_MAX_KERNEL_FRAMES = 127,
	OP_MAX_CHAIN_FRAMES = 4096 /* with user frames */
};

enum op_role {
	OP_ROLE_SAMPLES,
	/* A slower clock for the interrupt work of idle CPUs; see op_sampler.c
	 */
	OP_ROLE_IDLE_SAMPLES,
	OP_ROLE_PROCESSES, /* mmap, fork, exec and exit */
	OP_ROLE_WALKS, /* what a sample program writes; see op_walk_parts.h */
	OP_ROLE_WAITS, /* likewise; see op_wait.h */
};

/** One way of opening an event, repeated for each CPU and task. */
struct op_source {
	enum op_role role;
	uint32_t event;
	struct perf_event_attr attr;
};

static inline bool op_source_samples(const struct op_source *source)
{
	return source->role == OP_ROLE_SAMPLES ||
	       source->role == OP_ROLE_IDLE_SAMPLES;
}

struct op_open_source {
	uint64_t key; /* the kernel's id */
	uint32_t source; /* position in sources */
	uint32_t cpu; /* position in cpus */
	int fd;
	int link; /* to the sample program, or -1 */
	bool is_late; /* its task may have inherited the same event */
	bool is_retired; /* it had, so this one is disabled */
	uint64_t time_running; /* when op_staleness.c last looked */
};

/** The event and thread behind the latest record of one source on one CPU. */
struct op_last_writer {
	uint64_t id;
	uint32_t tid;
};

struct op_sampler_totals;

/** Runs in the kernel at each sample, and may keep it from the ring. */
struct op_sample_program {
	/** Attach it to @fd, which samples the event number @event. */
	struct op_error *(*attach)(void *context, int fd, uint32_t event,
				   int *link);
	/** Add the samples that it has kept back. */
	void (*count_filtered)(void *context, struct op_sampler_totals *totals);
	void (*set_sampling)(void *context, bool on);
	/* The sample ring of @cpu has so much room now, perhaps by moving
	 * stacks. */
	void (*tell_room)(void *context, uint32_t cpu, size_t room,
			  bool has_caught_up);
	void *context;
};

struct op_sampler {
	struct op_numbers cpus; /* all that are online; per task, all present */
	OP_VECTOR(struct op_source) sources;
	OP_TABLE(struct op_open_source) opened;
	/* For each source, for each CPU; empty unless some event is late. */
	OP_VECTOR(struct op_last_writer) last_writers;
	uint64_t cgroup; /* the inode of the directory; 0 if it was missing */
	size_t next_to_check; /* of opened, for op_staleness.c */
	int64_t clock_offset; /* to add to the times of records */
	bool per_task; /* rather than on whole CPUs */
	bool has_cgroups; /* samples end with their cgroup */
	bool copies_stacks;
	const struct op_sample_program *program; /* or NULL */
	bool program_failed; /* op_sampler_open() might succeed without it */
	uint32_t first_wait_event; /* they follow the sampled events */
	uint32_t local_events; /* a bit for each that only some CPUs sample */
	bool counts_losses; /* it has PERF_FORMAT_LOST */
};

/** Whether stack memory comes through the rings of @sampler. */
static inline bool op_sampler_takes_stacks(const struct op_sampler *sampler)
{
	return sampler->copies_stacks || sampler->program;
}

struct op_sampler_options {
	/* Kernel mode is taken out of them where the kernel refuses it. */
	struct op_events *events;
	struct op_numbers cpus; /* to sample on; empty for all */
	const char *cgroup; /* a directory, or NULL */
	/*
	 * The threads of interest, or none for everything. They matter only per
	 * task: where the kernel allows it, whole CPUs are sampled, since a
	 * task's own timer misses processes shorter than a period.
	 */
	struct op_numbers tasks;
	/* To unwind stacks, the user registers to sample; else 0. */
	uint64_t registers;
	/* Where user stacks come from, if they are wanted. */
	bool copies_stacks, follows_frame_pointers;
	const struct op_sample_program *program;
	bool times_waits; /* the program does */
	struct op_notifier notifier;
	/* So a CPU or cgroup that has gone is only left out. */
	bool is_reopening;
};

/** Open everything, not yet enabled. The caller closes @ret in any case. */
struct op_error *op_sampler_open(const struct op_sampler_options *options,
				 struct op_sampler *ret);
/**
 * Per task: add a thread that was born while the events were being opened. If
 * it proves to have inherited them, its own are retired. ESRCH if it has ended.
 */
struct op_error *
op_sampler_add_late_task(const struct op_sampler_options *options,
			 struct op_sampler *sampler, uint32_t tid);
void op_sampler_close(struct op_sampler *sampler);
#define op_drop_sampler op_sampler_close

/** Start the records that describe processes. They are never paused. */
void op_sampler_watch_processes(const struct op_sampler *sampler);
void op_sampler_set_sampling(const struct op_sampler *sampler, bool on);

/**
 * Lower the rate of each of @events that the user left alone, if rings of
 * @ring_size bytes cannot carry it. Call this before any sample is taken.
 */
void op_sampler_fit_rates(struct op_sampler *sampler, struct op_events *events,
			  size_t ring_size, const struct op_notifier *notifier);

/** What the kernel has counted since an event was opened. */
struct op_event_totals {
	uint64_t count, time_enabled, time_running, lost;
	uint64_t filtered, filtered_weight; /* by the sample program */
};

struct op_sampler_totals {
	struct op_event_totals events[OP_MAX_EVENTS];
	uint64_t lost_process_records;
	uint64_t missed_waits; /* also among the lost of the first such event */
};

void op_sampler_read(const struct op_sampler *sampler,
		     struct op_sampler_totals *ret);
#endif
