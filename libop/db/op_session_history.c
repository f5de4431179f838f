/*
 * Keeping a history: which segments are rolled up, merged or deleted, and when.
 *
 * All of that goes by the history's own clock. It runs as the monotonic clock
 * does, so the order of segments and their ages survive any step of the wall
 * clock, which only labels the counts.
 */
#include <malloc.h>

#include "libop/db/op_session_private.h"
#include "libop/db/op_volume.h"

enum {
	/* Reports decode plain segments whole, so there must be few. */
	PLAIN_SEGMENTS = 48,
	PLAIN_DECODED_BYTES = 16 << 20,
	/* What one volume takes of its level's time, and of the size limit. */
	SLOTS_A_LEVEL = 4,
	VOLUMES_IN_SIZE = 24,
	LEVEL_SHARE_OF_SIZE = 4,
	/* A backlog is spread over flushes, so that none is held up for long.
	 */
	STEPS_AN_APPEND = 16,
	BYTES_AN_APPEND = 32 << 20,
	APPENDS_TO_REST = 12, /* after a failure, which will likely recur */
	AGE_PER_UNSEEN_STRETCH = 8,
};

bool op_history_is_kept(const struct op_session_writer *writer)
{
	const struct op_retention *keep = &writer->retention;

	return keep->detail || keep->minutes || keep->age || keep->bytes;
}

/* While nothing recorded, only the wall clock ran, and it may have been set. */
static int64_t believed_time(const struct op_retention *keep, int64_t begin,
			     int64_t end)
{
	int64_t most =
		keep->age ? OP_MIN(keep->age / AGE_PER_UNSEEN_STRETCH, OP_DAY) :
			    OP_DAY;

	return OP_MIN(OP_MAX(op_time_between(begin, end), 0), most);
}

/* For segments from before the retention, or from a rebuilt manifest. */
static void guess_clocks(struct op_session_writer *writer, int64_t time)
{
	int64_t clock = time;

	for (size_t i = writer->manifest.entries.count; i--;) {
		struct op_manifest_entry *entry =
			&writer->manifest.entries.items[i];

		clock = op_time_after(clock,
				      -believed_time(&writer->retention,
						     entry->period.end, time));
		entry->clock = clock;
		time = entry->period.end;
	}
}

static int64_t time_since_last_flush(const struct op_session_writer *writer,
				     const struct op_run *run)
{
	if (writer->monotonic && run->monotonic_begin > 0)
		return run->monotonic_begin - writer->monotonic;
	return believed_time(&writer->retention, writer->manifest.clock_time,
			     run->begin);
}

/*
 * A flush that is tried again, or that only tells of a run that died, may have
 * begun long ago. The time since then has been counted already.
 */
static bool looks_back(const struct op_session_writer *writer,
		       const struct op_profile *flush)
{
	const struct op_run *run = flush->runs.items;

	return (run->begin == run->end && !flush->counts.count) ||
	       (run->monotonic_begin > 0 &&
		run->monotonic_begin < writer->monotonic);
}

int64_t op_history_tick(struct op_session_writer *writer,
			const struct op_profile *flush)
{
	struct op_manifest *manifest = &writer->manifest;
	size_t count = manifest->entries.count;
	int64_t clock = count ? manifest->entries.items[count - 1].clock : 0;

	if (!op_history_is_kept(writer)) {
		manifest->clock_time = 0;
		return 0;
	}
	const struct op_run *run = flush->runs.items;

	if (!flush->runs.count || looks_back(writer, flush))
		return clock;
	if (manifest->clock_time && count) {
		clock = op_time_after(clock,
				      time_since_last_flush(writer, run));
		manifest->entries.items[count - 1].clock = clock;
	} else {
		clock = run->begin;
		guess_clocks(writer, clock);
	}
	manifest->clock_time = run->begin ?: 1;
	writer->monotonic = OP_MAX(run->monotonic_begin, 0);
	return clock;
}

static bool is_older(const struct op_manifest *manifest,
		     const struct op_manifest_entry *entry, int64_t age)
{
	int64_t now =
		manifest->entries.items[manifest->entries.count - 1].clock;

	return age && op_time_between(entry->clock, now) >= age;
}

/* The age at which counts leave @level by roll-up; 0 if they never do. */
static int64_t age_to_leave(const struct op_retention *keep,
			    enum op_level level)
{
	if (level <= OP_LEVEL_SECONDS || !keep->detail)
		return keep->detail;
	if (level == OP_LEVEL_MINUTES && keep->minutes)
		return OP_MAX(keep->minutes, keep->detail);
	return 0;
}

/* Volumes merge within a slot, since one leaves its level only as a whole. */
static int64_t slot_of(const struct op_retention *keep, enum op_level level,
		       int64_t clock)
{
	int64_t leaves = age_to_leave(keep, level);
	int64_t life = OP_MIN(leaves ?: INT64_MAX, keep->age ?: INT64_MAX);

	return op_time_floor(clock, OP_MIN(life / SLOTS_A_LEVEL, OP_DAY));
}

/** Segments from begin up to end, to become one volume. Zeroed: nothing to do.
 */
struct step {
	size_t begin, end;
	enum op_level level;
};

/* What is newer than some segment, and that segment. */
struct usage {
	uint64_t detail_bytes, minutes_bytes, plain_decoded_bytes;
	size_t plain_segments;
};

static void add_usage(struct usage *usage,
		      const struct op_manifest_entry *entry)
{
	if (entry->level <= OP_LEVEL_SECONDS)
		usage->detail_bytes += entry->bytes;
	if (entry->level == OP_LEVEL_MINUTES)
		usage->minutes_bytes += entry->bytes;
	if (entry->level == OP_LEVEL_PLAIN) {
		usage->plain_decoded_bytes += entry->decoded_bytes;
		usage->plain_segments++;
	}
}

static bool must_leave(const struct op_session_writer *writer,
		       const struct op_manifest_entry *entry,
		       enum op_level level, uint64_t level_bytes)
{
	const struct op_retention *keep = &writer->retention;
	int64_t age = age_to_leave(keep, level);

	return is_older(&writer->manifest, entry, age) ||
	       (age && keep->bytes &&
		level_bytes > keep->bytes / LEVEL_SHARE_OF_SIZE);
}

static enum op_level level_due(const struct op_session_writer *writer,
			       const struct op_manifest_entry *entry,
			       const struct usage *usage)
{
	bool is_minutes = entry->level == OP_LEVEL_MINUTES;

	if (must_leave(writer, entry, OP_LEVEL_MINUTES,
		       is_minutes ? usage->minutes_bytes : 0))
		return OP_LEVEL_HOURS;
	if (must_leave(writer, entry, OP_LEVEL_SECONDS, usage->detail_bytes))
		return OP_LEVEL_MINUTES;
	if (usage->plain_segments > PLAIN_SEGMENTS ||
	    usage->plain_decoded_bytes > PLAIN_DECODED_BYTES)
		return OP_LEVEL_SECONDS;
	return OP_LEVEL_PLAIN;
}

/* The oldest segment that is due for a higher level. The newest never is. */
static struct step find_roll_up(const struct op_session_writer *writer)
{
	size_t count = writer->manifest.entries.count;
	struct usage usage = {};
	struct step step = {};

	for (size_t i = count; i--;) {
		const struct op_manifest_entry *entry =
			&writer->manifest.entries.items[i];

		if (entry->damaged)
			continue;
		add_usage(&usage, entry);
		enum op_level level = level_due(writer, entry, &usage);

		if (level > entry->level && i + 1 < count)
			step = (struct step){ i, i + 1, level };
	}
	return step;
}

static bool may_grow(const struct op_retention *keep,
		     const struct op_manifest_entry *entry)
{
	return entry->level != OP_LEVEL_PLAIN && !entry->sealed &&
	       !entry->damaged &&
	       (!keep->bytes || entry->bytes < keep->bytes / VOLUMES_IN_SIZE);
}

static bool share_slot(const struct op_retention *keep,
		       const struct op_manifest_entry *entry,
		       const struct op_manifest_entry *later)
{
	return slot_of(keep, entry->level, entry->clock) ==
	       slot_of(keep, entry->level, later->clock);
}

static bool may_join(const struct op_retention *keep,
		     const struct op_manifest_entry *entry,
		     const struct op_manifest_entry *next)
{
	return may_grow(keep, entry) && may_grow(keep, next) &&
	       entry->level == next->level &&
	       entry->resolution == next->resolution &&
	       share_slot(keep, entry, next);
}

/*
 * While a slot still fills, a volume is rewritten only with as much again, so
 * that each count is rewritten a few times. Then the slot becomes one volume.
 */
static bool is_worth_merging(const struct op_session_writer *writer,
			     struct step step)
{
	const struct op_manifest_entry *first =
		&writer->manifest.entries.items[step.begin];
	const struct op_manifest_entry *next =
		&writer->manifest.entries.items[step.end];
	uint64_t later_bytes = 0;

	if (step.end - step.begin < 2)
		return false;
	if (next->level >= first->level ||
	    !share_slot(&writer->retention, first, next))
		return true;
	for (const struct op_manifest_entry *later = first + 1; later < next;
	     later++)
		later_bytes += later->bytes;
	return step.end - step.begin == OP_VOLUME_FAN_IN &&
	       first->bytes <= later_bytes;
}

static struct step find_merge(const struct op_session_writer *writer)
{
	const struct op_manifest_entry *entries =
		writer->manifest.entries.items;
	const struct op_retention *keep = &writer->retention;

	for (size_t end = 2; end < writer->manifest.entries.count; end++) {
		struct step step = { end - 1, end, entries[end - 1].level };

		if (may_join(keep, &entries[end - 1], &entries[end]))
			continue;
		while (step.begin && end - step.begin < OP_VOLUME_FAN_IN &&
		       may_join(keep, &entries[step.begin - 1],
				&entries[step.begin]))
			step.begin--;
		if (is_worth_merging(writer, step))
			return step;
	}
	return (struct step){};
}

static struct op_error *roll_up_and_merge(struct op_session_writer *writer)
{
	uint64_t bytes = 0;

	for (int i = 0; i < STEPS_AN_APPEND && bytes < BYTES_AN_APPEND; i++) {
		struct step step = find_merge(writer);

		if (!step.end)
			step = find_roll_up(writer);
		if (!step.end)
			break;
		for (size_t at = step.begin; at < step.end; at++)
			bytes += writer->manifest.entries.items[at].bytes;
		struct op_error *err = op_session_roll_up(writer, step.begin,
							  step.end, step.level);

		malloc_trim(0); /* or a daemon would stay at its peak */
		OP_TRY(err);
	}
	return NULL;
}

struct op_error *op_history_expire(struct op_session_writer *writer)
{
	const struct op_manifest *manifest = &writer->manifest;
	const struct op_retention *keep = &writer->retention;
	uint64_t bytes = 0;
	size_t end = 0;

	op_for_each (entry, &manifest->entries)
		bytes += entry->bytes;
	for (; end + 1 < manifest->entries.count; end++) {
		const struct op_manifest_entry *entry =
			&manifest->entries.items[end];

		if (!is_older(manifest, entry, keep->age) &&
		    !(keep->bytes && bytes > keep->bytes))
			break;
		bytes -= entry->bytes;
	}
	return end ? op_session_replace(writer, NULL, 0, end) : NULL;
}

void op_history_tidy(struct op_session_writer *writer)
{
	if (writer->appends_to_rest)
		writer->appends_to_rest--;
	else if (op_failed(roll_up_and_merge(writer)))
		writer->appends_to_rest = APPENDS_TO_REST;
}
