/*
 * op_watch.h: what starts and ends a recording's sampling: its command or
 * processes, its times, and signals.
 */
#ifndef OP_WATCH_H
#define OP_WATCH_H
#include "libop/collect/op_command.h"
#include "libop/collect/op_recording.h"
#include "libop/collect/op_supervisor.h"

/** A zeroed one watches nothing. */
struct op_watch {
	const struct op_recording_options *options;
	struct op_command command;
	/* The supervisor's descriptors, then signals, then each process. */
	OP_VECTOR(struct pollfd) fds;
	size_t live_processes;
	int64_t start_at, end_at; /* 0 if not due */
	int64_t next_check;
	/*
	 * Per task: what the processes' trees had used when sampling began, and
	 * what each process had when it was last seen.
	 */
	struct op_cpu_time used_before;
	OP_VECTOR(struct op_cpu_time) used;
	bool is_over, wants_reload;
	/* With the first, SIGUSR2 sets the second and is not passed on. */
	bool keeps_usr2, has_usr2;
};

/** Fork the command, take over signals, and find the processes. */
struct op_error *op_watch_open(struct op_watch *watch,
			       const struct op_recording_options *options);
/** Start the clock, and sampling unless that is for later. */
void op_watch_begin(struct op_watch *watch, struct op_supervisor *supervisor);
/** Serve the collector until the end, or until the service is to reload. */
struct op_error *op_watch_serve(struct op_watch *watch,
				struct op_supervisor *supervisor);
/** Have any collector finish. */
struct op_error *op_watch_finish(struct op_watch *watch,
				 struct op_supervisor *supervisor);
/** Without a collector: wait until it is over or, unless 0, until @deadline. */
void op_watch_wait(struct op_watch *watch, int64_t deadline);
/** Wait for any command, still passing signals on, and return its status. */
int op_watch_close(struct op_watch *watch);
#endif
