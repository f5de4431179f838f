/* op_period.h: arithmetic on times that may be anything, since files hold them.
 */
#ifndef OP_PERIOD_H
#define OP_PERIOD_H
#include "libop/db/op_profile.h"

#define OP_ALL_TIME ((struct op_period){ INT64_MIN, INT64_MAX })
/** What op_period_join() starts from. */
#define OP_NO_TIME ((struct op_period){ INT64_MAX, INT64_MIN })

/* These three stop at the ends of the range. */

static inline int64_t op_time_after(int64_t time, int64_t duration)
{
	int64_t sum;

	if (__builtin_add_overflow(time, duration, &sum))
		return duration < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}

static inline int64_t op_time_between(int64_t begin, int64_t end)
{
	int64_t difference;

	if (__builtin_sub_overflow(end, begin, &difference))
		return end < begin ? INT64_MIN : INT64_MAX;
	return difference;
}

static inline int64_t op_round_down(int64_t time, int64_t resolution)
{
	int64_t excess = resolution > 1 ? time % resolution : 0;

	return op_time_after(time,
			     -(excess < 0 ? excess + resolution : excess));
}

/** The time that a count at @time stands for. */
static inline struct op_period op_period_at(int64_t time, int64_t resolution)
{
	return (struct op_period){ time,
				   op_time_after(time, OP_MAX(resolution, 1)) };
}

/** The time that the counts which overlap @period stand for. */
static inline struct op_period op_period_widen(struct op_period period,
					       int64_t resolution)
{
	int64_t last = op_round_down(op_time_after(period.end, -1), resolution);

	return (struct op_period){ op_round_down(period.begin, resolution),
				   OP_MAX(op_period_at(last, resolution).end,
					  period.end) };
}

static inline bool op_periods_overlap(struct op_period a, struct op_period b)
{
	return a.begin < b.end && b.begin < a.end;
}

static inline bool op_period_holds(struct op_period outer,
				   struct op_period inner)
{
	return outer.begin <= inner.begin && inner.end <= outer.end;
}

static inline void op_period_join(struct op_period *into, struct op_period from)
{
	into->begin = OP_MIN(into->begin, from.begin);
	into->end = OP_MAX(into->end, from.end);
}

static inline struct op_period op_period_or_zero(struct op_period period)
{
	return period.begin <= period.end ? period : (struct op_period){};
}
#endif
