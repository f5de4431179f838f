/*
 * op_horizon.h: a file may hold any time at all. Reports see them brought
 * within the years 1966 to 2223, so that they can add and subtract without
 * overflow.
 */
#ifndef OP_HORIZON_H
#define OP_HORIZON_H
#include "libop/db/op_period.h"

static inline int64_t op_within_horizon(int64_t time)
{
	const int64_t first = -100000000 * OP_SECOND;
	const int64_t last = 8000000000 * OP_SECOND;

	return OP_MAX(first, OP_MIN(time, last));
}

static inline struct op_period op_period_within_horizon(struct op_period period)
{
	return (struct op_period){ op_within_horizon(period.begin),
				   op_within_horizon(period.end) };
}

/** The same for all of @segment; for its counts only if they are @timed. */
static inline void op_bring_within_horizon(struct op_profile *segment,
					   bool timed)
{
	segment->resolution = OP_MIN(segment->resolution, OP_DAY);
	op_for_each (run, &segment->runs) {
		run->begin = op_within_horizon(run->begin);
		run->end = op_within_horizon(run->end);
	}
	op_for_each (stretch, &segment->stretches) {
		stretch->begin = op_within_horizon(stretch->begin);
		stretch->end = op_within_horizon(stretch->end);
	}
	if (!timed)
		return;
	op_for_each (count, &segment->counts)
		count->key.time = op_within_horizon(count->key.time);
	op_table_reindex(&segment->counts);
}
#endif
