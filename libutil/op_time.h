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
#endif
