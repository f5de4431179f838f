/*
 * op_calendar.h: instants, in nanoseconds since the epoch, in the local time
 * zone. A wall time is what the local clock shows, counted as if it were UTC.
 */
#ifndef OP_CALENDAR_H
#define OP_CALENDAR_H
#include "libutil/op_time.h"
#include "libutil/op_units.h"

/** Wall time minus @instant. */
int64_t op_zone_offset(int64_t instant);
/**
 * How often the clock shows @wall: 1, or 0 or 2 where it is put forward or
 * back. @ret gets the first and the last such instant; for a time that is
 * skipped, the one that a clock left alone would have shown it at.
 */
int op_wall_instants(int64_t wall, int64_t ret[2]);

/** Slices of time that begin on the local hour, at midnight, on Monday. */
struct op_slicing {
	int64_t step; /* a multiple of the grain */
	int64_t grain; /* slices begin only at its multiples */
};

/** Where the slice that holds @instant begins. */
int64_t op_slice_begin(struct op_slicing slicing, int64_t instant);
/** Where the slice from @begin ends: a day may have 23 or 25 hours. */
int64_t op_slice_end(struct op_slicing slicing, int64_t begin);

/* op_parse_time_range() reads both of these. Fractions are left out. */

/** "2027-01-02 03:12:00", and the zone if the clock shows that twice. */
struct op_short_text op_instant_text(int64_t instant);
/** "2027-01-02 03:12:00..03:13:00 +0100", rounded outwards. */
struct op_short_text op_range_text(int64_t begin, int64_t end);
#endif
