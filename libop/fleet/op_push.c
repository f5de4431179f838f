#include "libop/fleet/op_push.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "libop/db/op_envelope.h"
#include "libop/fleet/op_spool.h"

enum {
	SEGMENTS_A_LEDGER = 256,
	/* Of those that were sent before, the newest tell what names are known.
	 */
	SEGMENTS_RECALLED = 64,
	/* A late batch of another pusher's can spoil what was settled. */
	ROUNDS_A_FULL_CHECK = 32,
};

/* The newest batch that the server is known to have, with all before it. */
struct anchor {
	uint64_t run, last_flush;
};

struct op_pusher {
	const struct op_notifier *notifier;
	struct op_outbox outbox;
	struct op_session_view
		pushed; /* at the last success; its path is stale */
	struct anchor anchor;
	unsigned rounds; /* that have succeeded */
	uint64_t expired_samples;
};

/* One attempt at one state of the session. */
struct round {
	struct op_pusher *pusher;
	struct op_fleet_meta meta;
	struct op_session_view view;
	struct op_surveys surveys;
	struct op_ledger ledger;
	struct anchor anchor; /* once the outbox is committed */
	uint64_t from; /* earlier flushes are taken to be on the server */
	bool recalls; /* this pusher is new to the session */
};

static void forget_surveys(struct round *round)
{
	op_for_each (survey, &round->surveys)
		op_drop_survey(survey);
	op_vector_clear(&round->surveys);
	op_vector_clear(&round->ledger);
}

static void op_drop_round(struct round *round)
{
	forget_surveys(round);
	op_drop_session_view(&round->view);
}

static struct op_session_view_file *file_of(const struct round *round,
					    const struct op_survey *survey)
{
	op_for_each (file, &round->view.files)
		if (file->entry == survey->entry)
			return file;
	__builtin_unreachable();
}

/* As in a report, a damaged segment costs only itself. */
static struct op_error *pass_damage(const struct round *round,
				    const struct op_manifest_entry *entry,
				    struct op_error *failure)
{
	op_auto(error) struct op_error *err =
		op_error_wrap(failure, "%s/%s", round->view.path,
			      op_segment_name(entry).text);

	if (err->kind == OP_ERROR_BUSY)
		round->pusher->outbox.may_start_over = true;
	if (err->kind == OP_ERROR_BUSY || !op_is_damage(err))
		return op_take(&err);
	op_notify(round->pusher->notifier,
		  "damaged segment %s; its %" PRIu64 " samples are left out",
		  err->message, entry->samples);
	return NULL;
}

static uint32_t day_of(const struct op_manifest_entry *entry)
{
	return op_fleet_day(op_seconds_of(entry).ended);
}

static struct op_error *add_survey(struct round *round,
				   struct op_session_view_file *file)
{
	op_auto(survey) struct op_survey survey = {};

	if (file->entry->last_flush < round->from)
		return NULL;
	if (day_of(file->entry) < round->meta.horizon) {
		round->pusher->expired_samples += file->entry->samples;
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
static bool needs_only(const struct round *round,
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
static struct op_error *add_parcels(const struct round *round,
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

static struct op_error *fill_outbox(struct round *round,
				    const struct op_survey *survey,
				    struct sending *sending)
{
	struct op_session_view_file *file = file_of(round, survey);
	struct op_remainder *remainder = &sending->remainder;
	struct op_parcels *parcels = &sending->shipment.parcels;

	OP_TRY(op_spool_subtract(&round->view, file, &round->pusher->pushed,
				 remainder));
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

static struct op_error *send_segment(struct round *round,
				     const struct op_survey *survey)
{
	op_auto(sending) struct sending sending = {
		.outbox = &round->pusher->outbox,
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
				(struct anchor){ parcel->batch.run,
						 survey->entry->last_flush };
	return op_outbox_end(sending.outbox, &sending.shipment);
}

static struct op_error *meet_names(void *context, struct op_profile *segment)
{
	struct round *round = context;
	op_auto(fleet_namer) struct op_fleet_namer namer = {};
	struct op_cargo_count named;

	OP_TRY(op_fleet_namer_open(&namer, &round->pusher->outbox.names,
				   round->view.manifest.session, segment));
	op_for_each (count, &segment->counts)
		OP_TRY(op_fleet_name_count(&namer, count, &named));
	return NULL;
}

/* Merging and rolling up change ids, so it must have been sent as it is now. */
static bool was_sent_as_it_is(const struct round *round,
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
static struct op_error *recall_names(struct round *round,
				     const struct op_survey *next)
{
	struct op_fleet_names *names = &round->pusher->outbox.names;
	size_t count = OP_MIN(next - round->surveys.items, SEGMENTS_RECALLED);
	const struct op_spool_visitor visitor = { 0, meet_names, round };

	round->recalls = false;
	OP_TRY(op_outbox_begin(&round->pusher->outbox, next->entry));
	names->is_silent = true;
	for (const struct op_survey *old = next - count; old < next; old++)
		if (op_fleet_week(day_of(old->entry)) == names->week &&
		    was_sent_as_it_is(round, old))
			op_error_destroy(op_spool_read(
				&round->view, file_of(round, old), &visitor));
	names->is_silent = false;
	return NULL;
}

static struct op_error *settle_segment(struct round *round,
				       const struct op_survey *survey)
{
	bool is_there = true;

	op_for_each (share, &survey->shares) {
		uint64_t last = op_ledger_find(&round->ledger, survey, share)
					.last_flush;

		is_there &= op_ledger_has(&round->ledger, survey, share);
		last = OP_MIN(last, survey->entry->last_flush);
		if (last > round->anchor.last_flush)
			round->anchor = (struct anchor){ share->run, last };
	}
	if (is_there)
		return NULL;
	if (round->recalls)
		OP_TRY(recall_names(round, survey));
	return send_segment(round, survey);
}

static void forget_server(struct op_pusher *pusher)
{
	pusher->anchor = (struct anchor){};
	op_fleet_names_clear(&pusher->outbox.names);
}

/* Set *@next to the file after the last that this has dealt with. */
static struct op_error *push_some(struct round *round, size_t *next)
{
	struct op_pusher *pusher = round->pusher;
	bool is_first = !*next;

	forget_surveys(round);
	while (*next < round->view.files.count &&
	       round->surveys.count < SEGMENTS_A_LEDGER)
		OP_TRY(add_survey(round, &round->view.files.items[(*next)++]));
	OP_TRY(op_ledger_read(pusher->outbox.server, &round->surveys,
			      &round->ledger));
	/* Such as when the server has been restored from a backup. */
	if (is_first && op_ledger_reach(&round->ledger, pusher->anchor.run) <
				pusher->anchor.last_flush) {
		forget_server(pusher);
		round->from = pusher->expired_samples = *next = 0;
		return NULL;
	}
	op_for_each (survey, &round->surveys)
		OP_TRY(settle_segment(round, survey));
	return op_outbox_commit(&pusher->outbox);
}

/* Drop what was remembered of another session or another database. */
static void check_memory(struct round *round)
{
	struct op_pusher *pusher = round->pusher;
	uint8_t *secret = pusher->outbox.names.secret;

	if (memcmp(pusher->pushed.manifest.session,
		   round->view.manifest.session, OP_SESSION_ID_BYTES) != 0) {
		op_drop_session_view(&pusher->pushed);
		forget_server(pusher);
	}
	if (memcmp(secret, round->meta.secret, OP_FLEET_SECRET_BYTES) != 0)
		forget_server(pusher);
	memcpy(secret, round->meta.secret, OP_FLEET_SECRET_BYTES);
	round->recalls = !pusher->anchor.last_flush;
	if (pusher->rounds % ROUNDS_A_FULL_CHECK)
		round->from = pusher->anchor.last_flush;
}

static struct op_error *run_round(struct op_pusher *pusher, const char *path)
{
	op_auto(round) struct round round = {
		.pusher = pusher, .view = { .path = path, .dir = -1 }
	};

	OP_TRY(op_session_view_take(&round.view, OP_ALL_TIME, false));
	OP_TRY(op_fleet_read_meta(pusher->outbox.server, &round.meta));
	check_memory(&round);
	pusher->expired_samples = 0;
	for (size_t next = 0; next < round.view.files.count;)
		OP_TRY(push_some(&round, &next));
	pusher->anchor = round.anchor;
	pusher->rounds++;
	op_spool_keep_parts(&round.view);
	struct op_session_view earlier = pusher->pushed;

	pusher->pushed = round.view;
	round.view = earlier;
	return NULL;
}

static struct op_error *push_session(struct op_pusher *pusher, const char *path)
{
	struct op_outbox *outbox = &pusher->outbox;

	for (unsigned made = 1;; made++) {
		outbox->may_start_over = false;
		struct op_error *err = run_round(pusher, path);

		if (!err)
			return NULL;
		op_outbox_undo(outbox);
		if (!outbox->may_start_over)
			return err;
		OP_TRY(op_clickhouse_back_off(outbox->server, made, err));
	}
}

/* Where the session of the last push is now, if not at @path; or NULL. */
static char *find_renamed(const struct op_pusher *pusher, const char *path)
{
	struct stat then, now;
	char link[32];

	if (pusher->pushed.dir < 0 || fstat(pusher->pushed.dir, &then) < 0 ||
	    !then.st_nlink ||
	    (!stat(path, &now) && now.st_dev == then.st_dev &&
	     now.st_ino == then.st_ino))
		return NULL;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", pusher->pushed.dir);
	return realpath(link, NULL);
}

struct op_error *op_push(struct op_pusher *pusher, const char *path,
			 struct op_push_outcome *ret)
{
	op_auto(free) char *renamed = find_renamed(pusher, path);
	struct op_outbox *outbox = &pusher->outbox;

	outbox->committed_batches = outbox->committed_samples = 0;
	struct op_error *err = renamed ? push_session(pusher, renamed) : NULL;

	if (!err)
		err = push_session(pusher, path);
	*ret = (struct op_push_outcome){ outbox->committed_batches,
					 outbox->committed_samples,
					 pusher->expired_samples };
	return err;
}

struct op_error *op_pusher_open(struct op_clickhouse *server,
				const struct op_push_labels *labels,
				const struct op_notifier *notifier,
				struct op_pusher **ret)
{
	/* Or a cluster would queue the rows, and answer before it has them. */
	OP_TRY(op_clickhouse_set(server, "insert_distributed_sync", "1"));
	struct op_pusher *pusher = calloc(1, sizeof(*pusher));

	if (!pusher)
		return op_error_nomem();
	pusher->notifier = notifier;
	pusher->outbox.server = server;
	pusher->outbox.labels = labels;
	pusher->pushed.dir = -1;
	*ret = pusher;
	return NULL;
}

void op_pusher_close(struct op_pusher *pusher)
{
	if (!pusher)
		return;
	op_outbox_clear(&pusher->outbox);
	op_drop_session_view(&pusher->pushed);
	free(pusher);
}
