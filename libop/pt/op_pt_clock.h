/* op_pt_clock.h: what a recording says of the CPU that traced and its clocks.
 */
#ifndef OP_PT_CLOCK_H
#define OP_PT_CLOCK_H
#include <intel-pt.h>

#include "libop/perf/op_perf_data.h"

struct op_pt_setup {
	struct pt_config config; /* all but the bytes */
	struct op_perf_time_conversion conversion;
	const struct perf_event_attr *attr; /* of the event that traced */
	bool has_times, has_snapshots;
};

/** From a @header that has been read to its end, and has an event. */
struct op_pt_setup op_pt_setup_of(const struct op_perf_header *header);
/**
 * The time on perf's clock of a packet's @stamp. That lacks its highest byte,
 * which the nearby @reference has, unless it is 0.
 */
static inline int64_t
op_pt_time(const struct op_perf_time_conversion *conversion, uint64_t stamp,
	   uint64_t reference)
{
	if (reference)
		stamp = reference + ((int64_t)((stamp - reference) << 8) >> 8);
	uint64_t whole = stamp >> conversion->shift;
	uint64_t part = stamp - (whole << conversion->shift);
	int64_t time =
		(int64_t)(conversion->zero + whole * conversion->multiplier +
			  (part * conversion->multiplier >> conversion->shift));

	return OP_MIN(OP_MAX(time, 0), INT64_MAX - 1);
}
#endif
