/*
 * op_recording.h: a live recording from start to end, as operf and oprofiled
 * make it. The calling process becomes the broker.
 */
#ifndef OP_RECORDING_H
#define OP_RECORDING_H
#include "libop/collect/op_collector.h"
#include "libop/db/op_session.h"

struct op_recording_options;

/**
 * What makes a recording the service: its log has no file, its cgroup need not
 * exist, it never gives up on its collector, and SIGHUP reloads it. Both calls
 * get the options' context.
 */
struct op_service {
	/** Fill the zeroed @ret. Its settings, cgroup and retention count. */
	struct op_error *(*reread)(void *context,
				   struct op_recording_options *ret);
	/** They are in the options now, unless @err, which this destroys. */
	void (*reloaded)(void *context, struct op_error *err);
	struct op_notifier routine; /* for what is no warning */
};

struct op_recording_options {
	struct op_collector_settings settings;
	const char *session_dir;
	const char *log_name;
	bool append; /* or else current becomes previous */
	bool controlled; /* by opcontrol */
	bool paused; /* until opcontrol starts it */
	const struct op_service *service; /* or NULL; it must be controlled */

	/* With neither a command nor pids, everything is recorded. */
	const char *const *command;
	struct op_numbers pids;
	struct op_numbers cpus; /* empty for all */
	char *cgroup; /* the absolute path of a directory, or NULL */

	int64_t delay; /* nanoseconds before sampling begins */
	int64_t duration; /* nanoseconds of sampling, or 0 for no end */
	size_t ring_samples; /* that a CPU's ring holds, or 0 for the default */

	struct op_retention retention; /* zeroed to keep all as it is */
	/* Names or numbers, or NULL. */
	char *user; /* whom the collector becomes, and who owns the session */
	char *group; /* who may read the session */

	struct op_notifier notifier;
	/** Called once all is ready, just before a command runs. May be NULL.
	 */
	void (*started)(void *context);
	void *context;
};

void op_recording_options_clear(struct op_recording_options *options);
#define op_drop_recording_options op_recording_options_clear

struct op_recording_outcome {
	bool began; /* so a failure was not one of setting up */
	int command_status; /* as a shell would give it */
	int command_signal; /* that ended it, or 0 */
};

/**
 * Record until the command or the last pid ends, the duration is over,
 * opcontrol says so, or SIGINT, SIGTERM or SIGHUP comes. A command gets those
 * signals instead, and is always waited for. They stay blocked afterwards.
 */
struct op_error *op_record(struct op_recording_options *options,
			   struct op_recording_outcome *ret);

/** Fails unless @path is the image of the running kernel. */
struct op_error *op_check_vmlinux(const char *path);
#endif
