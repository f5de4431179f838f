/*
 * op_elapsed.h: reports on the time that passed, whether threads ran or waited.
 *
 * The clocks that such a report sums become one event, with OP_EVENT_ELAPSED.
 * A wait's stack gains the innermost frame [blocked] or [waiting for a CPU], in
 * an image of that name. Where callers are not shown that would hide all, so
 * with the query's names_waits that frame is named after the function that
 * waited: the innermost outside the kernel and the C and C++ libraries.
 */
#ifndef OP_ELAPSED_H
#define OP_ELAPSED_H
#include "libop/query/op_query.h"

/**
 * Leave @selection with the kind of time that @query asks for. Fails with
 * OP_ERROR_MISSING if that includes waits, and they were not recorded.
 */
struct op_error *op_choose_time(const struct op_query *query,
				struct op_selection *selection);

/** If so, it has no other kind of event, and its samples are microseconds. */
static inline bool op_is_elapsed(const struct op_profile *profile)
{
	return profile->events.count &&
	       profile->events.items->key.flags & OP_EVENT_ELAPSED;
}

/** What to call the samples of @profile. */
static inline const char *op_samples_word(const struct op_profile *profile)
{
	return op_is_elapsed(profile) ? "usecs" : "samples";
}
#endif
