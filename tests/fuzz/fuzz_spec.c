/* What users type: profile specifications, times, amounts and events. */
#include "events/op_event.h"
#include "libop/query/op_spec.h"
#include "libutil/op_time.h"
#include "libutil/op_units.h"
#include "tests/fuzz/fuzz.h"

static bool resolve(const struct op_time_range *range)
{
	const int64_t now = 1798859520 * OP_SECOND;
	struct op_time_frame frame = { now, now - 90 * OP_MINUTE,
				       now - OP_MINUTE, false };
	int64_t begin, end;

	if (!fuzz_accepts(op_time_range_resolve(range, &frame, &begin, &end)))
		return false;
	fuzz_assert(begin < end);
	frame.ongoing = true;
	fuzz_accepts(op_time_range_resolve(range, &frame, &begin, &end));
	return true;
}

/* A word on each line. */
static bool feed_profile(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	op_auto(spec) struct op_spec spec = {};

	for (char *rest = text, *word; (word = strsep(&rest, "\n"));)
		if (!fuzz_accepts(op_spec_add(&spec, word)))
			return false;
	return !spec.has_time || resolve(&spec.time);
}

static bool feed_time(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	struct op_time_range range;

	return fuzz_accepts(op_parse_time_range(text, &range)) &&
	       resolve(&range);
}

static bool feed_duration(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	int64_t duration, again;

	fuzz_accepts(op_parse_resolution(text, &again));
	if (!fuzz_accepts(op_parse_duration(text, &duration)))
		return false;
	fuzz_use(op_rough_duration_text(duration).text);
	fuzz_must(op_parse_duration(op_duration_text(duration).text, &again));
	fuzz_assert(again == duration);
	return true;
}

static bool feed_size(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	uint64_t size;

	return fuzz_accepts(op_parse_size(text, &size));
}

static bool feed_ranges(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	op_auto(vector) struct op_numbers numbers = {};

	if (!fuzz_accepts(op_parse_ranges(text, 256, &numbers)))
		return false;
	op_for_each (number, &numbers)
		fuzz_assert(*number < 256);
	return true;
}

static bool feed_sampled_events(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	op_auto(events) struct op_events events = {};
	const struct op_event_rate rate = { OP_DAEMON_FREQUENCY, false };

	if (!fuzz_accepts(op_events_add(&events, text, rate)))
		return false;
	op_for_each (event, &events)
		free(op_event_specification(event));
	return true;
}

static bool feed_counted_events(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	op_auto(events) struct op_events events = {};

	return fuzz_accepts(op_events_add_counted(&events, text));
}

FUZZ_TARGET(spec)
{
	return fuzz_pick(in, feed_profile, feed_time, feed_duration, feed_size,
			 feed_ranges, feed_sampled_events, feed_counted_events);
}
