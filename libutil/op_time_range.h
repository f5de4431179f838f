/* op_time_range.h: the syntax of time:, which doc/history.md describes. */
#ifndef OP_TIME_RANGE_H
#define OP_TIME_RANGE_H
#include "libutil/op_moment.h"

/** A range as it was typed. A zeroed one is all time. */
struct op_time_range {
	struct op_moment from, to;
	bool single; /* it is from alone, without ".." */
};

/** What a range is read against, in nanoseconds since the epoch. */
struct op_time_frame {
	int64_t now;
	int64_t start, end; /* of the recording */
	/* Clock times count back from now, even if the recording lags. */
	bool ongoing;
};

/** "MOMENT", "FROM..TO", "FROM.." or "..TO". Fails with OP_ERROR_USAGE. */
struct op_error *op_parse_time_range(const char *text,
				     struct op_time_range *ret);
/**
 * The instants from *@begin up to *@end, with INT64_MIN or INT64_MAX for an
 * open end. Fails with OP_ERROR_USAGE if that is empty, or for a local time
 * that the clock skipped.
 */
struct op_error *op_time_range_resolve(const struct op_time_range *range,
				       const struct op_time_frame *frame,
				       int64_t *begin, int64_t *end);
#endif
