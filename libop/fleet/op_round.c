#include "libop/fleet/op_round.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "libop/db/op_envelope.h"
#include "libop/fleet/op_deduct.h"

/* Of those that were sent before, the newest tell what names are known. */
enum {
	SEGMENTS_RECALLED = 64
};

void op_round_forget_surveys(struct op_round *round)
{
	op_for_each (survey, &round->surveys)
		op_drop_survey(survey);
	op_vector_clear(&round->surveys);
	op_vector_clear(&round->ledger);
}

void op_drop_round(struct op_round *round)
{
	op_round_forget_surveys(round);
	op_drop_session_view(&round->view);
}

static struct op_session_view_file *file_of(const struct op_round *round,
					    const struct op_survey *survey)
{
	op_for_each (file, &round->view.files)
		if (file->entry == survey->entry)
			return file;
	__builtin_unreachable();
}

/* As in a report, a damaged segment costs only itself. */
static struct op_error *pass_damage(const struct op_round *round,
				    const struct op_manifest_entry *entry,
				    struct op_error *failure)
{
	op_auto(error) struct op_error *err =
		op_error_wrap(failure, "%s/%s", round->view.path,
			      op_segment_name(entry).text);

	if (err->kind == OP_ERROR_BUSY)
		round->outbox->may_start_over = true;
	if (err->kind == OP_ERROR_BUSY || !op_is_damage(err))
		return op_take(&err);
	op_notify(round->notifier,
		  "damaged segment %s; its %" PRIu64 " samples are left out",
		  err->message, entry->samples);
	return NULL;
}

static uint32_t day_of(const struct op_manifest_entry *entry)
{
	return op_fleet_day(op_seconds_of(entry).ended);
}

struct op_error *op_round_survey(struct op_round *round,
				 struct op_session_view_file *file)
{
	op_auto(survey) struct op_survey survey = {};

	if (file->entry->last_flush < round->from)
		return NULL;
	if (day_of(file->entry) < round->meta.horizon) {
		round->expired_samples += file->entry->samples;
		return NULL;
	}
	struct op_error *err = op_spool_survey(&round->view, file, &survey);

	if (err)
		return pass_damage(round, file->entry, err);
	OP_TRY(op_vector_push(&round->surveys, survey));
	survey = (struct op_survey){};
	return NULL;
}

struct sending {
	struct op_outbox *outbox;
	struct op_shipment shipment;
	struct op_remainder remainder;
	bool server_failed;
};

static void op_drop_sending(struct sending *sending)
{
	op_drop_shipment(&sending->shipment);
	op_drop_remainder(&sending->remainder);
}

static struct op_error *send_piece(void *context, struct op_profile *piece)
{
	struct sending *sending = context;
	struct op_error *err =
		op_outbox_add(sending->outbox, &sending->shipment, piece);

	sending->server_failed = err && sending->shipment.events.count;
	return err;
}

/* Whether the server has exactly the parts that were taken away. */
static bool needs_only(const struct op_round *round,
		       const struct op_survey *survey,
		       const struct op_remainder *remainder)
{
	if (!remainder->first_flush ||
	    remainder->parts.count != survey->shares.count)
		return false;
	for (size_t i = 0; i < survey->shares.count; i++) {
		const struct op_share *parts = &remainder->parts.items[i];
		struct op_ledger_row row = op_ledger_find(
			&round->ledger, survey, &survey->shares.items[i]);

		if (row.share.samples != parts->samples ||
		    row.share.end != parts->end ||
		    row.last_flush >= remainder->first_flush)
			return false;
	}
	return true;
}

/* @remainder is NULL to send the runs whole, in place of their parts. */
static struct op_error *add_parcels(const struct op_round *round,
				    const struct op_survey *survey,
				    const struct op_remainder *remainder,
				    struct op_parcels *parcels)
{
	const struct op_manifest_entry *entry = survey->entry;

	op_for_each (share, &survey->shares) {
		struct op_parcel parcel = {
			.batch = { 0, share->session, share->run,
				   entry->resolution, day_of(entry) },
			.first_flush = entry->first_flush,
			.begin = INT64_MIN,
		};

		if (remainder) {
			parcel.first_flush = remainder->first_flush;
			parcel.begin =
				remainder->parts.items[parcels->count].end ?:
					INT64_MIN;
		}
		if (!op_ledger_has(&round->ledger, survey, share) &&
		    getrandom(&parcel.batch.key, sizeof(parcel.batch.key), 0) <
			    0)
			return op_error_os(errno, "cannot choose an id");
		OP_TRY(op_vector_push(parcels, parcel));
	}
	return NULL;
}

static bool has_batches(const struct op_round *round,
			const struct op_survey *survey)
{
	op_for_each (share, &survey->shares)
		if (op_ledger_find(&round->ledger, survey, share).batches &&
		    !op_ledger_has(&round->ledger, survey, share))
			return true;
	return false;
}

/* Leaves the remainder for needs_only() to judge. */
static struct op_error *find_remainder(struct op_round *round,
				       const struct op_survey *survey,
				       struct sending *sending)
{
	struct op_session_view_file *file = file_of(round, survey);
	struct op_remainder *remainder = &sending->remainder;
	bool has_other_labels = false;

	OP_TRY(op_spool_subtract(&round->view, file, round->earlier,
				 remainder));
	if (needs_only(round, survey, remainder) || !has_batches(round, survey))
		return NULL;
	op_drop_remainder(remainder);
	struct op_error *err = op_deduct_batches(round, survey, file,
						 &has_other_labels, remainder);

	sending->server_failed = err != NULL;
	if (!err && has_other_labels && !needs_only(round, survey, remainder))
		op_notify(
			round->notifier,
			"%s/%s mixes new samples with some that were sent under other labels; all get the present ones",
			round->view.path, op_segment_name(survey->entry).text);
	return err;
}

static struct op_error *fill_outbox(struct op_round *round,
				    const struct op_survey *survey,
				    struct sending *sending)
{
	struct op_session_view_file *file = file_of(round, survey);
	struct op_remainder *remainder = &sending->remainder;
	struct op_parcels *parcels = &sending->shipment.parcels;

	OP_TRY(find_remainder(round, survey, sending));
	if (needs_only(round, survey, remainder)) {
		OP_TRY(add_parcels(round, survey, remainder, parcels));
		return send_piece(sending, &remainder->profile);
	}
	op_drop_remainder(remainder);
	OP_TRY(add_parcels(round, survey, NULL, parcels));
	return op_spool_read(
		&round->view, file,
		&(struct op_spool_visitor){ 0, send_piece, sending });
}

static struct op_error *send_segment(struct op_round *round,
				     const struct op_survey *survey)
{
	op_auto(sending) struct sending sending = {
		.outbox = round->outbox,
		.shipment = { .entry = survey->entry,
			      .session = round->view.manifest.session },
	};

	OP_TRY(op_outbox_begin(sending.outbox, survey->entry));
	struct op_error *err = fill_outbox(round, survey, &sending);

	if (err)
		return sending.server_failed ?
			       err :
			       pass_damage(round, survey->entry, err);
	op_for_each (parcel, &sending.shipment.parcels)
		if (parcel->batch.key)
			round->anchor =
				(struct op_anchor){ parcel->batch.run,
						    survey->entry->last_flush };
	return op_outbox_end(sending.outbox, &sending.shipment);
}

static struct op_error *meet_names(void *context, struct op_profile *segment)
{
	struct op_round *round = context;
	op_auto(fleet_namer) struct op_fleet_namer namer = {};
	struct op_cargo_count named;

	OP_TRY(op_fleet_namer_open(&namer, &round->outbox->names,
				   round->view.manifest.session, segment));
	op_for_each (count, &segment->counts)
		OP_TRY(op_fleet_name_count(&namer, count, &named));
	return NULL;
}

/* Merging and rolling up change ids, so it must have been sent as it is now. */
static bool was_sent_as_it_is(const struct op_round *round,
			      const struct op_survey *survey)
{
	op_for_each (share, &survey->shares) {
		struct op_ledger_row row =
			op_ledger_find(&round->ledger, survey, share);

		if (row.batches != 1 ||
		    row.first_flush != survey->entry->first_flush ||
		    row.last_flush != survey->entry->last_flush)
			return false;
	}
	return survey->shares.count && survey->entry->level == OP_LEVEL_PLAIN;
}

/* Spare the segment of @next the names that those before it have brought. */
static struct op_error *recall_names(struct op_round *round,
				     const struct op_survey *next)
{
	struct op_fleet_names *names = &round->outbox->names;
	size_t count = OP_MIN(next - round->surveys.items, SEGMENTS_RECALLED);
	const struct op_spool_visitor visitor = { 0, meet_names, round };

	round->recalls = false;
	OP_TRY(op_outbox_begin(round->outbox, next->entry));
	names->is_silent = true;
	for (const struct op_survey *old = next - count; old < next; old++)
		if (op_fleet_week(day_of(old->entry)) == names->week &&
		    was_sent_as_it_is(round, old))
			op_error_destroy(op_spool_read(
				&round->view, file_of(round, old), &visitor));
	names->is_silent = false;
	return NULL;
}

struct op_error *op_round_settle(struct op_round *round,
				 const struct op_survey *survey)
{
	bool is_there = true;

	op_for_each (share, &survey->shares) {
		uint64_t last = op_ledger_find(&round->ledger, survey, share)
					.last_flush;

		is_there &= op_ledger_has(&round->ledger, survey, share);
		last = OP_MIN(last, survey->entry->last_flush);
		if (last > round->anchor.last_flush)
			round->anchor = (struct op_anchor){ share->run, last };
	}
	if (is_there)
		return NULL;
	if (round->recalls)
		OP_TRY(recall_names(round, survey));
	round->first_sent = round->first_sent ?: survey->entry->first_flush;
	return send_segment(round, survey);
}
