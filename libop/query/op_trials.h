/* op_trials.h: gathering the runs of a comparison, and making them comparable.
 */
#ifndef OP_TRIALS_H
#define OP_TRIALS_H
#include "libop/query/op_comparison.h"

/** Whether nearly all samples of @profile, before inlines, have call stacks. */
bool op_trial_has_stacks(const struct op_profile *profile);

/**
 * Add the samples of @one, which can only be cleared afterwards, to @all, and
 * @trial to @comparison. Of that, only the side, name and has_stacks are read.
 * The old side comes first.
 */
struct op_error *op_trials_add(struct op_comparison *comparison,
			       struct op_selection *all, struct op_trial trial,
			       struct op_selection *one);

/** Fails if whole runs are compared whose commands did not all end alike. */
struct op_error *
op_trials_check_endings(const struct op_comparison *comparison);

/**
 * Keep of @all what every trial has recorded: one event, the kernel or not,
 * stacks or none. Then set the scales for the comparison's basis. Fails with
 * OP_ERROR_USAGE if no event is common, unless the user @chose_events.
 */
struct op_error *op_trials_settle(struct op_comparison *comparison,
				  struct op_selection *all, bool chose_events);

/** Whether @a and @b count the same thing, though perhaps at other rates. */
static inline bool op_events_agree(const struct op_event_info *a,
				   const struct op_event_info *b)
{
	return a->key.name == b->key.name &&
	       a->key.unit_mask == b->key.unit_mask;
}
#endif
