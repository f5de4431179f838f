#include "libop/fleet/op_spool.h"

#include <errno.h>

#include "libop/db/op_entry.h"
#include "libop/fleet/op_fleet_names.h"

enum {
	BUT_SUMS = OP_DIMENSION_TIME | OP_DIMENSION_CPU | OP_DIMENSION_TID |
		   OP_DIMENSION_CALLERS,
	MOST_PARTS = 64,
};

static struct op_error *decode(const struct op_session_view *view,
			       const struct op_session_view_file *file,
			       uint32_t unwanted, struct op_profile *ret)
{
	if (lseek(file->fd, 0, SEEK_SET) < 0)
		return op_error_os(errno, "cannot read it");
	return op_entry_decode(&view->manifest, file->entry, file->fd, unwanted,
			       ret);
}

static struct op_error *read_open(const struct op_session_view *view,
				  const struct op_session_view_file *file,
				  const struct op_spool_visitor *visitor)
{
	op_auto(profile) struct op_profile profile = {};
	op_auto(volume) struct op_volume volume = {};
	struct op_period counted = OP_NO_TIME;
	const struct op_volume_reading how = { OP_ALL_TIME, visitor->unwanted,
					       visitor->visit, visitor->context,
					       &counted };

	if (file->entry->level == OP_LEVEL_PLAIN) {
		OP_TRY(decode(view, file, visitor->unwanted, &profile));
		return visitor->visit(visitor->context, &profile);
	}
	OP_TRY(op_entry_open_volume(&view->manifest, file->entry, file->fd,
				    &volume, &profile));
	return op_volume_read(&volume, &profile, &how);
}

/* A view holds as many files as it may, so the others are closed again. */
struct op_error *op_spool_read(const struct op_session_view *view,
			       struct op_session_view_file *file,
			       const struct op_spool_visitor *visitor)
{
	bool is_held = file->fd >= 0;

	OP_TRY(op_session_view_open(view, file));
	struct op_error *err = read_open(view, file, visitor);

	if (!is_held)
		op_drop_fd(&file->fd);
	return err;
}

struct surveying {
	struct op_survey *survey;
	const uint8_t *session;
};

/* Hosts that were cloned from one disk must not all fall on one shard. */
static uint64_t session_id(const struct surveying *surveying, const char *host)
{
	char content[OP_SESSION_ID_BYTES + 256] = "";

	memcpy(content, surveying->session, OP_SESSION_ID_BYTES);
	memcpy(content + OP_SESSION_ID_BYTES, host,
	       strnlen(host, sizeof(content) - OP_SESSION_ID_BYTES));
	/* Not keyed, so that it outlasts a change of the secret. */
	return op_fleet_id((const uint8_t[OP_FLEET_SECRET_BYTES]){}, content,
			   sizeof(content));
}

static struct op_error *survey_piece(void *context, struct op_profile *piece)
{
	const struct surveying *surveying = context;
	struct op_survey *survey = surveying->survey;

	for (size_t i = survey->shares.count; i < piece->runs.count; i++) {
		const struct op_run *run = &piece->runs.items[i];
		struct op_share share = {
			.session = session_id(
				surveying, op_profile_text(piece, run->host)),
			.run = op_fleet_id(run->key.id, "", 0),
			.end = run->end,
			.finished = run->finished,
		};

		OP_TRY(op_vector_push(&survey->shares, share));
	}
	op_for_each (count, &piece->counts) {
		uint32_t run = piece->tasks.items[count->key.task].key.run;

		survey->shares.items[run].samples += count->samples;
	}
	return NULL;
}

struct op_error *op_spool_survey(const struct op_session_view *view,
				 struct op_session_view_file *file,
				 struct op_survey *survey)
{
	struct surveying surveying = { survey, view->manifest.session };

	survey->entry = file->entry;
	return op_spool_read(view, file,
			     &(struct op_spool_visitor){ BUT_SUMS, survey_piece,
							 &surveying });
}

void op_drop_survey(struct op_survey *survey)
{
	op_vector_clear(&survey->shares);
}

void op_drop_remainder(struct op_remainder *remainder)
{
	op_profile_clear(&remainder->profile);
	op_vector_clear(&remainder->parts);
	remainder->first_flush = 0;
}

static struct op_error *take_segment(void *context, struct op_profile *segment)
{
	struct op_remainder *remainder = context;

	OP_TRY(op_profile_merge(&remainder->profile, segment, 0));
	for (size_t i = 0; i < remainder->profile.runs.count; i++)
		OP_TRY(op_vector_push(&remainder->parts, (struct op_share){}));
	return NULL;
}

/* False if @part has a run that the segment has not. */
static bool add_to_parts(struct op_remainder *remainder,
			 const struct op_profile *part)
{
	for (size_t i = 0; i < part->runs.count; i++) {
		const struct op_run *run = &part->runs.items[i];
		const struct op_run *whole =
			op_table_find(&remainder->profile.runs, &run->key);

		if (!whole)
			return false;
		struct op_share *sum =
			&remainder->parts
				 .items[whole - remainder->profile.runs.items];

		sum->end = OP_MAX(sum->end, run->end);
		op_for_each (count, &part->counts)
			if (part->tasks.items[count->key.task].key.run == i)
				sum->samples += count->samples;
	}
	return true;
}

/* Sums wrap, so merging the negative takes away. */
static struct op_error *take_away(struct op_profile *whole,
				  struct op_profile *part)
{
	op_for_each (count, &part->counts) {
		count->samples = -count->samples;
		count->weight = -count->weight;
	}
	op_for_each (account, &part->accounts)
		for (int i = 0; i < OP_COUNTERS; i++)
			account->counters[i] = -account->counters[i];
	part->stretches.count = 0;
	return op_profile_merge(whole, part, 0);
}

/* These two return false if the parts had what the segment has not. */
static bool drop_spent_counts(struct op_profile *profile)
{
	size_t kept = 0;

	op_for_each (count, &profile->counts) {
		if (count->samples > INT64_MAX || count->weight > INT64_MAX)
			return false;
		if (count->samples || count->weight)
			profile->counts.items[kept++] = *count;
	}
	profile->counts.count = kept;
	op_table_reindex(&profile->counts);
	return true;
}

static bool drop_spent_accounts(struct op_remainder *remainder)
{
	struct op_profile *profile = &remainder->profile;
	size_t kept = 0;

	op_for_each (account, &profile->accounts) {
		uint64_t any = 0;

		for (int i = 0; i < OP_COUNTERS; i++)
			any |= account->counters[i];
		if (any > INT64_MAX)
			return false;
		if (any ||
		    account->end > remainder->parts.items[account->key.run].end)
			profile->accounts.items[kept++] = *account;
	}
	profile->accounts.count = kept;
	op_table_reindex(&profile->accounts);
	return true;
}

struct op_error *op_remainder_open(const struct op_session_view *view,
				   struct op_session_view_file *file,
				   struct op_remainder *ret)
{
	return op_spool_read(
		view, file, &(struct op_spool_visitor){ 0, take_segment, ret });
}

void op_remainder_close(struct op_remainder *remainder, uint64_t last)
{
	if (drop_spent_counts(&remainder->profile) &&
	    drop_spent_accounts(remainder))
		remainder->first_flush = last + 1;
}

static bool is_part(const struct op_session_view_file *file,
		    const struct op_manifest_entry *whole)
{
	return file->fd >= 0 && whole->level == OP_LEVEL_PLAIN &&
	       file->entry->resolution == whole->resolution &&
	       file->entry->first_flush >= whole->first_flush &&
	       file->entry->last_flush < whole->last_flush;
}

struct op_error *op_spool_subtract(const struct op_session_view *view,
				   struct op_session_view_file *file,
				   const struct op_session_view *earlier,
				   struct op_remainder *ret)
{
	uint64_t last = 0;

	op_for_each (held, &earlier->files) {
		op_auto(profile) struct op_profile part = {};

		if (!is_part(held, file->entry))
			continue;
		if (!last)
			OP_TRY(op_remainder_open(view, file, ret));
		if (op_failed(decode(earlier, held, 0, &part)) ||
		    !add_to_parts(ret, &part))
			return NULL;
		OP_TRY(take_away(&ret->profile, &part));
		last = held->entry->last_flush;
	}
	if (last)
		op_remainder_close(ret, last);
	return NULL;
}

void op_spool_keep_parts(struct op_session_view *view)
{
	size_t newer = view->files.count;

	op_for_each (file, &view->files)
		if (--newer >= MOST_PARTS || file->entry->sealed ||
		    file->entry->level != OP_LEVEL_PLAIN)
			op_drop_fd(&file->fd);
}
