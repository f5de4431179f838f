/* op_coverage.h: which time a selection covers, and what it lacks of that. */
#ifndef OP_COVERAGE_H
#define OP_COVERAGE_H
#include "libop/db/op_period.h"
#include "libop/db/op_session.h"
#include "libutil/op_calendar.h"
#include "libutil/op_text.h"

/** By rising need to be told. */
enum op_absence {
	OP_ABSENT_STOPPED, /* no recorder was running */
	OP_ABSENT_UNWRITTEN, /* one is, but has written nothing since */
	OP_ABSENT_PAUSED,
	OP_ABSENT_UNWRITABLE, /* samples were dropped for a failed write */
	OP_ABSENT_KILLED,
	OP_ABSENT_DAMAGED,
};

/** A gap, with its cause told as closely as the runs allow. */
struct op_hole {
	struct op_period period;
	enum op_absence cause;
};

OP_DEFINE_VECTOR(op_holes, struct op_hole);

/** Samples that are stored without a dimension that the query needed. */
struct op_rolled_up {
	uint32_t dimensions; /* of enum op_dimension */
	uint32_t filtered; /* those by which they could not be chosen */
	uint64_t samples, left_out;
	struct op_period period;
};

/** A zeroed one is empty. */
struct op_coverage {
	bool timed; /* the user asked about time, so reports say all this */
	int64_t now;
	struct op_period held; /* by the sessions */
	struct op_period asked; /* with INT64_MIN and INT64_MAX for open ends */
	struct op_period covered; /* that, cut to what is held and widened */
	int64_t resolution; /* the coarsest of the samples read */
	struct op_holes holes; /* by rising time */
	struct op_rolled_up rolled_up;
	/* Only of a fleet: its hosts, and the sum of the times they recorded.
	 */
	size_t hosts;
	double host_time;
	int64_t asked_step; /* the query's */
	struct op_slicing slicing; /* if it asked for slices */
};

void op_coverage_clear(struct op_coverage *coverage);

static inline struct op_short_text op_period_text(struct op_period period)
{
	return op_range_text(period.begin, period.end);
}

/** Add the part of @hole that lies within @bounds, if any. */
struct op_error *op_holes_add(struct op_holes *holes, struct op_hole hole,
			      struct op_period bounds);
/** Keep of @holes what is also one of @others. Both rise. */
struct op_error *op_holes_intersect(struct op_holes *holes,
				    const struct op_holes *others);

/** How many nanoseconds of @period are covered and in no hole. */
int64_t op_recorded_time(const struct op_coverage *coverage,
			 struct op_period period);
/** The first hole that ends after @time, or NULL. */
const struct op_hole *op_hole_after(const struct op_coverage *coverage,
				    int64_t time);
/** Whether it takes in more than was asked for, as samples are too coarse. */
bool op_coverage_is_widened(const struct op_coverage *coverage);

/** Cut time into about @slices, or into the asked steps, at @resolution. */
struct op_slicing op_coverage_slicing(const struct op_coverage *coverage,
				      uint32_t slices, int64_t resolution);
#endif
