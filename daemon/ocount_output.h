/* ocount_output.h: counts, in OProfile's two layouts. */
#ifndef OCOUNT_OUTPUT_H
#define OCOUNT_OUTPUT_H
#include "libop/perf/op_counters.h"

struct count_output {
	FILE *file;
	const struct op_counters *counters;
	const char *subject; /* as in "Event counts (actual) for SUBJECT:" */
	bool brief;
	bool separate; /* a row for each CPU or task */
};

/** The sum over all places of the @readings of the event at @position. */
struct op_reading total_reading(const struct op_counters *counters,
				const struct op_reading *readings,
				size_t position);

/** Write @readings, from op_counters_read(), of a run of @nanoseconds. */
void write_run(const struct count_output *output,
	       const struct op_reading *readings, int64_t nanoseconds);
/** Write those of an interval that has just ended. */
void write_interval(const struct count_output *output,
		    const struct op_reading *readings);
#endif
