/*
 * Compaction. Eight segments of one tier become one of the next, so a sample is
 * rewritten only a few times. One that has reached the memory budget is sealed.
 */
#include <malloc.h>

#include "libop/db/op_entry.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_session_private.h"
#include "libop/db/op_timeline.h"

enum {
	FAN_IN = 8,
	TIERS = 21, /* FAN_IN to this power exceeds any flush number */
	/* In a history, volumes take over, and must find memory to spare. */
	HISTORY_TIERS = 2,
	HISTORY_BUDGET = 2 << 20,
};

static int tier_of(const struct op_manifest_entry *entry)
{
	uint64_t flushes = entry->last_flush - entry->first_flush + 1;
	int tier = 0;

	while ((flushes /= FAN_IN))
		tier++;
	return tier;
}

static struct op_error *load(const struct op_session_writer *writer,
			     const struct op_manifest_entry *entry,
			     struct op_profile *ret)
{
	op_auto(fd) int fd = -1;

	OP_TRY(op_entry_open(writer->fd, entry, &fd));
	return op_entry_decode(&writer->manifest, entry, fd, 0, ret);
}

/* Merging anything else would cost the finer one its detail. */
static bool equally_detailed(const struct op_profile *a,
			     const struct op_profile *b)
{
	return a->resolution == b->resolution &&
	       a->merged_away == b->merged_away;
}

/* Neighbouring segments, from begin up to end, and their sum. */
struct group {
	size_t begin, end;
	struct op_profile sum;
};

static void op_drop_group(struct group *group)
{
	op_profile_clear(&group->sum);
}

static uint64_t budget_of(const struct op_session_writer *writer)
{
	return op_history_is_kept(writer) ?
		       OP_MIN(writer->budget, HISTORY_BUDGET) :
		       writer->budget;
}

/* Add the next segment, unless it is damaged, too large or of another kind. */
static struct op_error *try_to_grow(const struct op_session_writer *writer,
				    struct group *group)
{
	const struct op_manifest_entry *entry =
		&writer->manifest.entries.items[group->end];
	op_auto(profile) struct op_profile segment = {};

	if (op_profile_bytes(&group->sum) + entry->decoded_bytes >
	    budget_of(writer))
		return NULL;
	op_auto(error) struct op_error *err = load(writer, entry, &segment);

	if (err)
		return op_is_damage(err) ? NULL : op_take(&err);
	if (group->end > group->begin &&
	    !equally_detailed(&group->sum, &segment))
		return NULL;
	group->end++;
	return op_profile_merge(&group->sum, &segment, 0);
}

/* Grow the empty @group as far towards the newest segment as it goes. */
static struct op_error *gather(const struct op_session_writer *writer,
			       struct group *group)
{
	for (size_t next = group->begin;
	     group->end == next && next < writer->manifest.entries.count;
	     next++)
		OP_TRY(try_to_grow(writer, group));
	return NULL;
}

/* Merge from @begin on. This always shortens the unsealed tail. */
static struct op_error *merge_from(struct op_session_writer *writer,
				   size_t begin)
{
	struct op_manifest_entry *entries = writer->manifest.entries.items;
	op_auto(group) struct group group = { .begin = begin, .end = begin };

	OP_TRY(gather(writer, &group));
	if (group.end - begin < 2) {
		entries[begin].sealed = true;
		return NULL;
	}
	struct op_manifest_entry merged = {
		.first_flush = entries[begin].first_flush,
		.last_flush = entries[group.end - 1].last_flush,
		.clock = entries[group.end - 1].clock,
		.sealed = group.end < writer->manifest.entries.count,
	};

	return op_session_commit(writer, &group.sum, merged, begin, group.end);
}

/* Where the newest segments start that are unsealed and at most of @tier. */
static size_t tail_start(const struct op_manifest *manifest, int tier)
{
	const struct op_manifest_entry *entries = manifest->entries.items;
	size_t begin = manifest->entries.count;

	while (begin && !entries[begin - 1].sealed &&
	       entries[begin - 1].level == OP_LEVEL_PLAIN &&
	       tier_of(&entries[begin - 1]) <= tier)
		begin--;
	return begin;
}

static size_t count_in_tier(const struct op_manifest *manifest, size_t begin,
			    int tier)
{
	size_t count = 0;

	for (size_t i = begin; i < manifest->entries.count; i++)
		count += tier_of(&manifest->entries.items[i]) == tier;
	return count;
}

struct op_error *op_session_compact(struct op_session_writer *writer)
{
	const struct op_manifest *manifest = &writer->manifest;
	int tiers = op_history_is_kept(writer) ? HISTORY_TIERS : TIERS;

	for (int tier = 0; tier < tiers; tier++) {
		size_t begin = tail_start(manifest, tier);

		if (count_in_tier(manifest, begin, tier) < FAN_IN)
			continue;
		OP_TRY(merge_from(writer, begin));
		malloc_trim(0); /* or a daemon would stay at its peak */
	}
	return NULL;
}

/* The same, for segments that fit the budget with @bytes more. */
static size_t small_tail_start(const struct op_session_writer *writer,
			       uint64_t bytes)
{
	const struct op_manifest_entry *entries =
		writer->manifest.entries.items;
	size_t unsealed = tail_start(&writer->manifest, TIERS);
	size_t begin = writer->manifest.entries.count;

	for (; begin > unsealed; begin--) {
		bytes += entries[begin - 1].decoded_bytes;
		if (bytes > writer->budget)
			break;
	}
	return begin;
}

/* Only the timeline of @flush is copied to be spelled out. */
static struct op_error *add_flush(struct op_profile *sum,
				  const struct op_profile *flush)
{
	op_auto(profile) struct op_profile timeline = {
		.resolution = flush->resolution
	};
	struct op_profile heading = { .strings = flush->strings,
				      .runs = flush->runs,
				      .stretches = flush->stretches,
				      .events = flush->events,
				      .accounts = flush->accounts };
	struct op_profile rest = *flush;

	rest.stretches.count = rest.accounts.count = 0;
	OP_TRY(op_profile_merge(&timeline, &heading, 0));
	OP_TRY(op_timeline_spell_out(&timeline));
	OP_TRY(op_profile_merge(sum, &timeline, 0));
	OP_TRY(op_profile_merge(sum, &rest, 0));
	return op_timeline_abbreviate(sum);
}

struct op_error *op_session_commit_with_tail(struct op_session_writer *writer,
					     const struct op_profile *profile,
					     struct op_manifest_entry flush)
{
	size_t end = writer->manifest.entries.count;
	size_t begin = small_tail_start(writer, op_profile_bytes(profile));
	op_auto(group) struct group group = { .begin = begin, .end = begin };

	OP_TRY(gather(writer, &group));
	if (begin == end || group.end < end ||
	    !equally_detailed(&group.sum, profile))
		return op_session_commit(writer, profile, flush, end, end);
	OP_TRY(add_flush(&group.sum, profile));
	flush.first_flush = writer->manifest.entries.items[begin].first_flush;
	return op_session_commit(writer, &group.sum, flush, begin, end);
}
