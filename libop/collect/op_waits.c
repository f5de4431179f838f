#include "libop/collect/op_waits.h"

#include <math.h>

#include "libop/perf/op_wait.h"

static const struct {
	const char *name, *description;
	uint32_t flag;
} kinds[OP_WAIT_KINDS] = {
	[OP_WAIT_BLOCKED] = { "blocked", "Time asleep, on a lock or in I/O",
			      OP_EVENT_BLOCKED },
	[OP_WAIT_RUNNABLE] = { "runnable", "Time spent waiting for a CPU",
			       OP_EVENT_RUNNABLE },
};

struct op_error *op_waits_add_events(struct op_profile *profile)
{
	for (int kind = 0; kind < OP_WAIT_KINDS; kind++) {
		const struct op_account account = {
			.key.event = profile->events.count
		};
		struct op_event_info info = {
			.key.period = 1 << OP_SHORT_WAIT_BITS,
			.key.flags = OP_EVENT_KERNEL | OP_EVENT_USER |
				     OP_EVENT_CLOCK | kinds[kind].flag,
		};

		OP_TRY(op_strings_intern(&profile->strings, kinds[kind].name,
					 &info.key.name));
		OP_TRY(op_strings_intern(&profile->strings,
					 kinds[kind].description,
					 &info.description));
		OP_TRY(op_vector_push(&profile->events, info));
		OP_TRY(op_vector_push(&profile->accounts, account));
	}
	return NULL;
}

static void account_for(uint64_t *sums, const struct op_count *count,
			const uint64_t *counters)
{
	sums[OP_RECEIVED]++;
	sums[OP_STORED]++;
	sums[OP_RECEIVED_WEIGHT] += count->weight;
	for (int i = OP_STACKS_WHOLE; i < OP_COUNTERS; i++)
		sums[i] += counters[i];
}

/* @scale is more than 1 for a short wait, which stands for others too. */
static struct op_error *spread(struct op_collector *collector,
			       struct op_count count, struct op_period period,
			       double scale, const uint64_t *counters)
{
	struct op_profile *profile = &collector->profile;
	int64_t end = period.end + collector->wall_offset;

	for (int64_t at = period.begin + collector->wall_offset, next; at < end;
	     at = next) {
		count.key.time = at - at % profile->resolution;
		next = OP_MIN(count.key.time + profile->resolution, end);
		count.weight = llround((double)(next - at) * scale);
		OP_TRY(op_profile_count(profile, &count));
		account_for(op_collector_counters(collector, count.key.event),
			    &count, counters);
	}
	return NULL;
}

struct op_error *op_waits_store(struct op_collector *collector,
				const struct op_record *record,
				struct op_count count,
				const uint64_t counters[OP_COUNTERS])
{
	const struct op_wait_times *wait = &record->sample.wait;
	const struct op_period periods[OP_WAIT_KINDS] = {
		[OP_WAIT_BLOCKED] = { wait->begin, wait->woken },
		[OP_WAIT_RUNNABLE] = { wait->woken, wait->end },
	};
	double scale = (double)record->sample.weight /
		       (double)(wait->end - wait->begin);

	for (int kind = 0; kind < OP_WAIT_KINDS; kind++) {
		count.key.event = record->event + kind;
		OP_TRY(spread(collector, count, periods[kind], scale,
			      counters));
	}
	return NULL;
}
