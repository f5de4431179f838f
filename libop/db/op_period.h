/* op_period.h: arithmetic on times that may be anything, since files hold them.
 */
#ifndef OP_PERIOD_H
#define OP_PERIOD_H
#include "libop/db/op_profile.h"
#include "libutil/op_time.h"

#define OP_ALL_TIME ((struct op_period){ INT64_MIN, INT64_MAX })
/** What op_period_join() starts from. */
#define OP_NO_TIME ((struct op_period){ INT64_MAX, INT64_MIN })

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
	int64_t last = op_time_floor(op_time_after(period.end, -1), resolution);

	return (struct op_period){ op_time_floor(period.begin, resolution),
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

static inline struct op_period op_period_overlap(struct op_period a,
						 struct op_period b)
{
	return (struct op_period){ OP_MAX(a.begin, b.begin),
				   OP_MIN(a.end, b.end) };
}

static inline int64_t op_period_length(struct op_period period)
{
	return OP_MAX(op_time_between(period.begin, period.end), 0);
}

static inline void op_period_join(struct op_period *into, struct op_period from)
{
	into->begin = OP_MIN(into->begin, from.begin);
	into->end = OP_MAX(into->end, from.end);
}

/** The same for periods that are zeroed when they are nothing. */
static inline void op_period_extend(struct op_period *into,
				    struct op_period from)
{
	if (!into->begin && !into->end)
		*into = from;
	else if (from.begin || from.end)
		op_period_join(into, from);
}

static inline struct op_period op_period_or_zero(struct op_period period)
{
	return period.begin <= period.end ? period : (struct op_period){};
}
#endif
