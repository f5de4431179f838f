/*
 * op_supervisor.h: the broker's hold on its collector. It forks one, serves its
 * requests for files, and replaces it if it dies or needs new events.
 */
#ifndef OP_SUPERVISOR_H
#define OP_SUPERVISOR_H
#include <poll.h>

#include "libop/collect/op_back_off.h"
#include "libop/collect/op_collection.h"
#include "libop/collect/op_orders.h"

enum {
	OP_SUPERVISOR_FDS = 1
};

/** Fill in setup, but for its sockets, and sampling, and zero the rest. */
struct op_supervisor {
	struct op_collection_setup setup;
	struct op_sampler_options sampling; /* to open the events again */
	bool cannot_reopen; /* and the user has been told */
	pid_t collector; /* 0 when there is none */
	int orders;
	int64_t first_crash;
	uint32_t crashes; /* since then */
	bool was_killed; /* the last collector, and not by us */
	uint32_t beats, silent_ms; /* the last seen, and the time since */
	/* The service never gives up: between two collectors it has these. */
	int64_t resume_at;
	struct op_back_off back_off;
	char trouble[512];
};

static inline bool op_supervisor_is_done(const struct op_supervisor *supervisor)
{
	return !supervisor->collector && !supervisor->resume_at;
}

/** Waking is most of what an idle service costs, so it checks less often. */
static inline int op_check_ms(const struct op_supervisor *supervisor)
{
	return supervisor->setup.is_service ? 1000 : 100;
}

/** Fork a collector for a new run, and wait until it is ready for samples. */
struct op_error *op_supervisor_start(struct op_supervisor *supervisor);
/** Give @order, and wait for its answer. */
struct op_error *op_supervisor_order(struct op_supervisor *supervisor,
				     const struct op_order *order);

/** What to poll for op_supervisor_serve(). */
void op_supervisor_watch(const struct op_supervisor *supervisor,
			 struct pollfd watched[OP_SUPERVISOR_FDS]);
/** Deal with what poll() found. Fails if the recording is over and went wrong.
 */
struct op_error *
op_supervisor_serve(struct op_supervisor *supervisor,
		    const struct pollfd watched[OP_SUPERVISOR_FDS]);

/**
 * If the events have gone stale, open new ones and hand the run over to a new
 * collector. Replace one that is stuck or due. Call it every op_check_ms().
 * Fails as op_supervisor_serve() does.
 */
struct op_error *op_supervisor_refresh(struct op_supervisor *supervisor);

/**
 * For the service: have any collector flush and end its run, so that the setup
 * may be changed. Files that were left out get another chance.
 */
void op_supervisor_suspend(struct op_supervisor *supervisor);
/** Open the events and start a new run. A failure is tried again when due. */
struct op_error *op_supervisor_resume(struct op_supervisor *supervisor);

/** Let any collector save what it has and end, and wait for that. */
void op_supervisor_dismiss(struct op_supervisor *supervisor);
#endif
