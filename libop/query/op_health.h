/* op_health.h: how far a selection can be trusted. */
#ifndef OP_HEALTH_H
#define OP_HEALTH_H
#include "libop/query/op_query.h"

enum op_run_state {
	OP_RUN_FINISHED,
	OP_RUN_RECORDING,
	OP_RUN_ENDED_EARLY
};

enum op_run_state op_run_state(const struct op_selection *selection,
			       const struct op_run *run);
const char *op_run_state_name(enum op_run_state state);
/** The counters of @event, summed over all runs. Its key means nothing. */
struct op_account op_event_account(const struct op_profile *profile,
				   const struct op_event_info *event);
/** Whether it counts a trace's instructions; its throttles are then gaps. */
bool op_event_is_traced(const struct op_profile *profile,
			const struct op_event_info *event);
/** How many samples of an account's @counters have a stack, whole or cut. */
uint64_t op_stacks_recorded(const uint64_t *counters);
/** Scale the weights of each multiplexed event to the whole time. Call once. */
void op_health_scale(struct op_profile *profile);
/** Fails with OP_ERROR_MISSING if none of the chosen events ever counted. */
struct op_error *op_health_explain_silence(const struct op_query *query,
					   const struct op_profile *profile);
/** Tell of early ends, losses, throttling, multiplexing and silent events. */
void op_health_notify(const struct op_query *query,
		      const struct op_selection *selection);

#define OP_TIME_TEXT_SIZE 32
/** @time, in nanoseconds since the epoch, as ISO 8601 in UTC. */
const char *op_time_text(int64_t time, char text[OP_TIME_TEXT_SIZE]);
#endif
