/* op_time.h: clocks, in nanoseconds. */
#ifndef OP_TIME_H
#define OP_TIME_H
#include <stdint.h>
#include <time.h>

#define OP_MILLISECOND INT64_C(1000000)
#define OP_SECOND INT64_C(1000000000)
#define OP_MINUTE (60 * OP_SECOND)
#define OP_HOUR (60 * OP_MINUTE)
#define OP_DAY (24 * OP_HOUR)

static inline int64_t op_nanoseconds(struct timespec time)
{
	return time.tv_sec * OP_SECOND + time.tv_nsec;
}

static inline int64_t op_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return op_nanoseconds(now);
}

/**
 * CLOCK_REALTIME less CLOCK_MONOTONIC. Being preempted between two readings
 * would skew it by milliseconds, so the quickest of a few attempts counts.
 */
static inline int64_t op_wall_offset(void)
{
	int64_t shortest = INT64_MAX, offset = 0;

	for (int attempt = 0; attempt < 8 && shortest > 10000; attempt++) {
		int64_t before = op_now(CLOCK_MONOTONIC);
		int64_t wall = op_now(CLOCK_REALTIME);
		int64_t taken = op_now(CLOCK_MONOTONIC) - before;

		if (taken < shortest) {
			shortest = taken;
			offset = wall - before - taken / 2;
		}
	}
	return offset;
}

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

/** The multiple of @step at or before @time, which may be negative. */
static inline int64_t op_time_floor(int64_t time, int64_t step)
{
	int64_t excess = step > 1 ? time % step : 0;

	return op_time_after(time, -(excess < 0 ? excess + step : excess));
}
#endif
