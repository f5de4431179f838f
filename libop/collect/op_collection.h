/*
 * op_collection.h: the life of a collector process. It maps the rings, gives up
 * its capabilities, and then applies records, flushes, and takes orders from
 * the broker and from opcontrol.
 */
#ifndef OP_COLLECTION_H
#define OP_COLLECTION_H
#include "libop/collect/op_accounts.h"
#include "libop/collect/op_control.h"
#include "libop/collect/op_log.h"
#include "libop/collect/op_unwinder.h"

enum {
	OP_MAX_REMEMBERED_PIDS = 1 << 16
};

/** Memory that outlives a collector. */
struct op_shared_state {
	struct op_quarantine quarantine;
	bool sampling, lacks_cgroup;
	uint32_t beats; /* rises while the collector is not stuck */
	struct op_flusher_memory flusher;
	/* The processes being followed, since /proc forgets whose an orphan
	 * was. */
	uint32_t followed_count;
	uint32_t followed[OP_MAX_REMEMBERED_PIDS];
};

struct op_collection_setup {
	struct op_collector_setup collector;
	const struct op_unwinder *unwinder;
	struct op_sampler *sampler;
	struct op_events
		*events; /* the settings', whose rates may be lowered */
	size_t ring_size;
	struct op_user user; /* to become */
	const char *user_name, *group_name; /* as they were given, or NULL */
	struct op_session_dir *dir;
	struct op_control_server *control; /* or NULL */
	const struct op_log *log;
	struct op_shared_state *shared;
	struct op_numbers
		roots; /* the pids to follow, with their descendants */
	const char *cgroup; /* or NULL */
	bool before_command; /* the one root has yet to run its command */
	bool starts_paused;
	bool is_restart;
	bool is_service;
	struct op_retention retention;
	int64_t started; /* since the epoch */
	uint32_t restarts; /* after a death */
	uint32_t broker_pid;
	int orders; /* see op_orders.h */
};

/**
 * Returns when the recording or the broker has ended, or after a failure. The
 * process must then exit: that frees its tables far faster than we could.
 */
void op_collection_run(const struct op_collection_setup *setup);
#endif
