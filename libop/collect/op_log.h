/* op_log.h: a recording's log under SESSION_DIR/samples, and its last words. */
#ifndef OP_LOG_H
#define OP_LOG_H
#include "libop/collect/op_flusher.h"

struct op_log {
	FILE *file; /* or NULL, and then routine stands in for it */
	struct op_notifier routine;
	struct op_notifier user;
	struct op_notifier both; /* to the file and to the user */
};

/** Open @name in @dir for appending. @log must not move afterwards. */
struct op_error *op_log_open(struct op_log *log, struct op_session_dir *dir,
			     const char *name, struct op_notifier user);
/** The same without a file, where the journal keeps the log. */
void op_log_open_bare(struct op_log *log, struct op_notifier routine,
		      struct op_notifier user);
void op_log_close(struct op_log *log);

/** A dated line for the file alone. */
OP_PRINTF(2)
void op_log_write(const struct op_log *log, const char *format, ...);

/** Log what became of the samples, and tell the user if many are missing. */
void op_log_statistics(const struct op_log *log,
		       const struct op_flusher *flusher);

/** Tell the user if the processes asked for were never seen in @cgroup. */
void op_log_missed_cgroup(const struct op_log *log,
			  const struct op_flusher *flusher, const char *cgroup);

/**
 * Tell the user if per-task timers fell short of the @user and @system
 * nanoseconds that the target really used.
 */
void op_log_shortfall(const struct op_log *log,
		      const struct op_flusher *flusher, int64_t user,
		      int64_t system);
#endif
