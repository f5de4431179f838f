#include "libop/fleet/op_ledger.h"

#include <inttypes.h>

struct op_seconds op_seconds_of(const struct op_manifest_entry *entry)
{
	struct op_period period =
		op_period_widen(entry->period, entry->resolution);

	return (struct op_seconds){ op_fleet_second(period.begin),
				    op_fleet_second(op_time_after(
					    period.end, OP_SECOND - 1)) };
}

static void add_condition(struct op_sql *sql, const struct op_survey *surveys,
			  size_t count)
{
	uint32_t began = UINT32_MAX;
	uint64_t session = 0;

	op_sql_add(sql, "batches WHERE session IN (");
	for (const struct op_survey *survey = surveys; survey < surveys + count;
	     survey++) {
		began = OP_MIN(began, op_seconds_of(survey->entry).began);
		op_for_each (share, &survey->shares) {
			if (share->session != session)
				op_sql_add(sql, "%" PRIu64 ",", share->session);
			session = share->session;
		}
	}
	op_sql_add(sql,
		   "0) AND day >= toDate(%u) AND ended >= toDateTime(%u) "
		   "AND last_flush >= %" PRIu64 " AND first_flush <= %" PRIu64,
		   op_fleet_day(began), began, surveys[0].entry->first_flush,
		   surveys[count - 1].entry->last_flush);
}

void op_ledger_add_live(struct op_sql *sql, const struct op_clickhouse *server,
			const struct op_survey *surveys, size_t count)
{
	const char *database = op_clickhouse_database(server);

	op_sql_add(sql, "%s.", database);
	add_condition(sql, surveys, count);
	op_sql_add(
		sql,
		" AND batch GLOBAL IN (SELECT batch FROM (" OP_FLEET_LIVE_HEAD
		"%s.",
		database);
	add_condition(sql, surveys, count);
	op_sql_add(sql, OP_FLEET_LIVE_TAIL "))");
}

/* A month has many thousand batches, so the server sums them by segment. */
static void write_query(struct op_sql *sql, const struct op_clickhouse *server,
			const struct op_surveys *surveys)
{
	op_sql_add(sql, "run, sum(samples), max(end_ns), max(finished), "
			"min(first_flush), max(last_flush), count() FROM "
			"(SELECT run, samples, end_ns, finished, first_flush, "
			"last_flush, batch FROM ");
	op_ledger_add_live(sql, server, surveys->items, surveys->count);
	op_sql_add(sql, " LIMIT 1 BY batch) "
			"GROUP BY run, arrayCount(f -> f <= first_flush, [0");
	op_for_each (survey, surveys)
		op_sql_add(sql, ",%" PRIu64, survey->entry->first_flush);
	op_sql_add(sql, "])");
}

struct op_error *op_ledger_read(struct op_clickhouse *server,
				const struct op_surveys *surveys,
				struct op_ledger *ledger)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	if (!surveys->count)
		return NULL;
	write_query(&sql, server, surveys);
	OP_TRY(op_sql_check(&sql));
	OP_TRY(op_clickhouse_select(server, "8884 888", op_sql_text(&sql),
				    &reply));
	while (op_reply_next(&reply)) {
		struct op_ledger_row row = {};

		row.share.run = op_reply_uint(&reply, 8);
		row.share.samples = op_reply_uint(&reply, 8);
		row.share.end = (int64_t)op_reply_uint(&reply, 8);
		row.share.finished = op_reply_uint(&reply, 4);
		row.first_flush = op_reply_uint(&reply, 8);
		row.last_flush = op_reply_uint(&reply, 8);
		row.batches = op_reply_uint(&reply, 8);
		OP_TRY(op_vector_push(ledger, row));
	}
	return NULL;
}

struct op_ledger_row op_ledger_find(const struct op_ledger *ledger,
				    const struct op_survey *survey,
				    const struct op_share *share)
{
	op_for_each (row, ledger)
		if (row->share.run == share->run &&
		    row->first_flush >= survey->entry->first_flush &&
		    row->first_flush <= survey->entry->last_flush)
			return *row;
	return (struct op_ledger_row){};
}

/* A batch across an end of our segment is from a later state of the session. */
static bool is_overtaken(const struct op_ledger *ledger,
			 const struct op_manifest_entry *entry, uint64_t run)
{
	op_for_each (row, ledger) {
		uint64_t edge = row->first_flush < entry->first_flush ?
					entry->first_flush :
					entry->last_flush + 1;

		if (row->share.run == run && row->first_flush < edge &&
		    row->last_flush >= edge)
			return true;
	}
	return false;
}

bool op_ledger_has(const struct op_ledger *ledger,
		   const struct op_survey *survey, const struct op_share *share)
{
	const struct op_manifest_entry *entry = survey->entry;
	struct op_ledger_row row = op_ledger_find(ledger, survey, share);
	bool reaches_end = row.last_flush == entry->last_flush;

	if (is_overtaken(ledger, entry, share->run) ||
	    (row.batches == 1 && row.first_flush == entry->first_flush &&
	     reaches_end))
		return true;
	/* A run need not have written the segment's last flush. */
	return row.batches && row.share.samples == share->samples &&
	       row.share.end >= share->end &&
	       row.share.finished >= share->finished &&
	       (reaches_end || survey->shares.count > 1);
}

uint64_t op_ledger_reach(const struct op_ledger *ledger, uint64_t run)
{
	uint64_t reach = 0;

	op_for_each (row, ledger)
		if (row->share.run == run)
			reach = OP_MAX(reach, row->last_flush);
	return reach;
}
