#include "libop/fleet/op_outbox.h"

#include <inttypes.h>

#include "libop/fleet/op_batch_row.h"
#include "libop/fleet/op_cargo_row.h"

enum {
	/* What a failure can undo, unless one segment is larger. */
	COUNTS_A_COMMIT = 1 << 20,
	BATCHES_A_COMMIT = 256,
	NAME_BYTES_AN_INSERT = 4 << 20,
};

void op_drop_shipment(struct op_shipment *shipment)
{
	op_vector_clear(&shipment->parcels);
	op_profile_clear(&shipment->heading);
	op_vector_clear(&shipment->events);
}

static struct op_error *send_names(struct op_outbox *outbox, size_t least_bytes)
{
	for (int table = 0; table < OP_FLEET_FUNCTIONS; table++) {
		struct op_native *rows = &outbox->names.rows[table];
		struct op_native_target target = {
			.table = op_fleet_layouts[table].name,
			.repeatable = true
		};

		if (rows->rows && op_native_bytes(rows) >= least_bytes)
			OP_TRY(op_native_insert(rows, outbox->server, target));
	}
	return NULL;
}

static struct op_error *send_once(struct op_outbox *outbox,
				  struct op_native *rows,
				  struct op_native_target target)
{
	struct op_error *err = op_native_insert(rows, outbox->server, target);

	outbox->may_start_over = err != NULL;
	return err;
}

static struct op_error *send_counts(struct op_outbox *outbox)
{
	op_auto(native) struct op_native rows = { .layout = op_cargo_columns };
	struct op_fleet_names *names = &outbox->names;

	OP_TRY(op_cargo_pack(&names->cargo, names->secret, names->week, &rows));
	OP_TRY(send_once(outbox, &rows,
			 (struct op_native_target){ .table = "inbox" }));
	return send_names(outbox, NAME_BYTES_AN_INSERT);
}

struct op_error *op_outbox_begin(struct op_outbox *outbox,
				 const struct op_manifest_entry *entry)
{
	uint32_t week = op_fleet_week(op_fleet_day(op_seconds_of(entry).ended));

	if (week != outbox->names.week || outbox->counts >= COUNTS_A_COMMIT ||
	    outbox->parcels.count >= BATCHES_A_COMMIT)
		OP_TRY(op_outbox_commit(outbox));
	if (week != outbox->names.week)
		op_fleet_names_clear(&outbox->names);
	outbox->names.week = week;
	return NULL;
}

static struct op_error *keep_heading(struct op_shipment *shipment,
				     struct op_fleet_namer *namer)
{
	const struct op_profile *piece = namer->profile;
	const struct op_profile heading = { .resolution = 1,
					    .merged_away = piece->merged_away,
					    .strings = piece->strings,
					    .runs = piece->runs,
					    .stretches = piece->stretches,
					    .events = piece->events,
					    .accounts = piece->accounts };

	OP_TRY(op_profile_merge(&shipment->heading, &heading, 0));
	if (shipment->heading.runs.count != shipment->parcels.count ||
	    shipment->heading.events.count != piece->events.count)
		return op_error_new(OP_ERROR_DATA,
				    "it repeats a run or an event");
	for (size_t i = 0; i < piece->events.count; i++) {
		uint64_t id = 0;

		OP_TRY(op_fleet_name_event(namer, i, &id));
		OP_TRY(op_vector_push(&shipment->events, id));
	}
	return NULL;
}

static struct op_error *add_count(struct op_outbox *outbox,
				  struct op_fleet_namer *namer,
				  struct op_parcel *parcel,
				  const struct op_count *count)
{
	struct op_cargo *cargo = &outbox->names.cargo;
	struct op_cargo_count named = {};
	uint64_t period =
		namer->profile->events.items[count->key.event].key.period;

	OP_TRY(op_fleet_name_count(namer, count, &named));
	OP_TRY(op_cargo_add_count(cargo, &parcel->batch, named));
	parcel->samples += count->samples;
	parcel->is_weighted |= count->weight != count->samples * period;
	outbox->counts++;
	return op_cargo_is_full(cargo) ? send_counts(outbox) : NULL;
}

struct op_error *op_outbox_add(struct op_outbox *outbox,
			       struct op_shipment *shipment,
			       const struct op_profile *piece)
{
	op_auto(fleet_namer) struct op_fleet_namer namer = {};

	OP_TRY(op_fleet_namer_open(&namer, &outbox->names, shipment->session,
				   piece));
	if (!shipment->heading.runs.count)
		OP_TRY(keep_heading(shipment, &namer));
	op_for_each (count, &piece->counts) {
		uint32_t run = piece->tasks.items[count->key.task].key.run;
		struct op_parcel *parcel = &shipment->parcels.items[run];

		if (parcel->batch.key)
			OP_TRY(add_count(outbox, &namer, parcel, count));
	}
	return NULL;
}

struct op_error *op_outbox_end(struct op_outbox *outbox,
			       const struct op_shipment *shipment)
{
	struct op_seconds seconds = op_seconds_of(shipment->entry);

	if (!outbox->parcels.count)
		outbox->seconds = seconds;
	outbox->seconds.began = OP_MIN(outbox->seconds.began, seconds.began);
	outbox->seconds.ended = OP_MAX(outbox->seconds.ended, seconds.ended);
	outbox->batches.layout = op_fleet_layouts[OP_FLEET_BATCHES].columns;
	for (size_t run = 0; run < shipment->parcels.count; run++) {
		if (!shipment->parcels.items[run].batch.key)
			continue;
		op_batch_row_write(&outbox->batches, shipment, run,
				   outbox->labels);
		OP_TRY(op_vector_push(&outbox->parcels,
				      shipment->parcels.items[run]));
	}
	return NULL;
}

static struct op_error *count_arrivals(const struct op_outbox *outbox,
				       size_t first, size_t count,
				       uint64_t *ret)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "sum(samples) FROM %s.counts WHERE day >= toDate(%u)",
		   op_clickhouse_database(outbox->server),
		   op_fleet_day(outbox->seconds.began));
	op_fleet_add_seconds(&sql, outbox->seconds.began,
			     outbox->seconds.ended);
	op_sql_add(&sql, " AND batch IN (");
	for (size_t i = first; i < first + count; i++)
		op_sql_add(&sql, "%" PRIu64 "%c",
			   outbox->parcels.items[i].batch.key,
			   i + 1 < first + count ? ',' : ')');
	OP_TRY(op_sql_check(&sql));
	OP_TRY(op_clickhouse_select(outbox->server, "8", op_sql_text(&sql),
				    &reply));
	*ret += op_reply_next(&reply) ? op_reply_uint(&reply, 8) : 0;
	return NULL;
}

static uint64_t sent_samples(const struct op_outbox *outbox)
{
	uint64_t samples = 0;

	op_for_each (parcel, &outbox->parcels)
		samples += parcel->samples;
	return samples;
}

/* A proxy may have sent an insert twice, and a replica may lag behind. */
static struct op_error *check_arrival(struct op_outbox *outbox)
{
	uint64_t sent = sent_samples(outbox);
	size_t count = outbox->parcels.count;

	for (unsigned made = 1; sent; made++) {
		uint64_t arrived = 0;

		for (size_t i = 0; i < count; i += BATCHES_A_COMMIT)
			OP_TRY(count_arrivals(
				outbox, i,
				OP_MIN(count - i, (size_t)BATCHES_A_COMMIT),
				&arrived));
		if (arrived == sent)
			break;
		struct op_error *err = op_error_new(
			OP_ERROR_BUSY,
			"%s has %" PRIu64 " samples where %" PRIu64
			" were sent",
			op_clickhouse_name(outbox->server), arrived, sent);

		if (arrived < sent)
			err = op_clickhouse_back_off(outbox->server, made, err);
		outbox->may_start_over = err != NULL;
		OP_TRY(err);
	}
	return NULL;
}

struct op_error *op_outbox_commit(struct op_outbox *outbox)
{
	OP_TRY(send_counts(outbox));
	OP_TRY(send_names(outbox, 0));
	OP_TRY(check_arrival(outbox));
	OP_TRY(send_once(outbox, &outbox->batches,
			 (struct op_native_target){ .table = "batches",
						    .with_defaults = true }));
	op_fleet_names_settle(&outbox->names);
	outbox->committed_samples += sent_samples(outbox);
	outbox->committed_batches += outbox->parcels.count;
	outbox->parcels.count = 0;
	outbox->counts = 0;
	return NULL;
}

void op_outbox_undo(struct op_outbox *outbox)
{
	op_fleet_names_undo(&outbox->names);
	op_native_clear(&outbox->batches);
	op_vector_clear(&outbox->parcels);
	outbox->counts = 0;
}

void op_outbox_clear(struct op_outbox *outbox)
{
	op_outbox_undo(outbox);
	op_fleet_names_clear(&outbox->names);
}
