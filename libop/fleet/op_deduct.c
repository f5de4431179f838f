#include "libop/fleet/op_deduct.h"

#include <inttypes.h>

/* One run's sums in one second: the server's, and the segment's. */
struct second {
	struct {
		uint64_t run, time;
	} key;
	uint64_t sent_samples, sent_weight, samples, weight;
};

/* A count on the server, and what of it is yet to be found in the segment. */
struct debt {
	struct debt_key {
		uint64_t run, time, nanoseconds, event, application, comm,
			cgroup, tgid, tid, cpu, stack, function, displacement;
	} key;
	uint64_t samples, weight;
};

struct deduction {
	const struct op_round *round;
	const struct op_survey *survey;
	struct op_remainder *remainder;
	struct op_sql source; /* the FROM and WHERE of the server's counts */
	OP_TABLE(struct second) seconds;
	OP_TABLE(struct debt) debts;
	struct op_fleet_names names;
	struct op_fleet_namer namer;
};

static void op_drop_deduction(struct deduction *deduction)
{
	op_sql_clear(&deduction->source);
	op_table_clear(&deduction->seconds);
	op_table_clear(&deduction->debts);
	op_drop_fleet_namer(&deduction->namer);
	op_fleet_names_clear(&deduction->names);
}

static struct op_error *ask(const struct op_round *round, const char *types,
			    const struct op_sql *sql, struct op_reply *reply)
{
	OP_TRY(op_sql_check(sql));
	return op_clickhouse_select(round->outbox->server, types,
				    op_sql_text(sql), reply);
}

static struct op_error *find_other_labels(const struct op_round *round,
					  const struct op_survey *survey,
					  bool *ret)
{
	const struct op_push_labels *labels = round->outbox->labels;
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "countIf(length(label_keys) != %zu", labels->count);
	op_for_each (label, labels) {
		op_sql_add(&sql, " OR label_values[indexOf(label_keys, ");
		op_sql_quote(&sql, label->key);
		op_sql_add(&sql, ")] != ");
		op_sql_quote(&sql, label->value);
	}
	op_sql_add(&sql, ") FROM ");
	op_ledger_add_live(&sql, round->outbox->server, survey, 1);
	OP_TRY(ask(round, "8", &sql, &reply));
	*ret = op_reply_next(&reply) && op_reply_uint(&reply, 8);
	return NULL;
}

static void write_source(struct deduction *deduction)
{
	struct op_clickhouse *server = deduction->round->outbox->server;
	struct op_seconds seconds = op_seconds_of(deduction->survey->entry);

	op_sql_add(
		&deduction->source,
		" FROM %s.counts WHERE day >= toDate(%u) AND time >= toDateTime(%u) AND "
		"time <= toDateTime(%u) AND batch GLOBAL IN (SELECT batch FROM ",
		op_clickhouse_database(server), op_fleet_day(seconds.began),
		seconds.began, seconds.ended);
	op_ledger_add_live(&deduction->source, server, deduction->survey, 1);
	op_sql_add(&deduction->source, ")");
}

static uint32_t run_of(const struct deduction *deduction,
		       const struct op_count *count)
{
	return deduction->remainder->profile.tasks.items[count->key.task]
		.key.run;
}

/* NULL if the server has nothing of that second. */
static struct second *second_of(struct deduction *deduction,
				const struct op_count *count)
{
	struct second wanted = {
		.key = { deduction->survey->shares
				 .items[run_of(deduction, count)]
				 .run,
			 op_fleet_second(count->key.time) }
	};

	return op_table_find(&deduction->seconds, &wanted.key);
}

static struct op_error *read_seconds(struct deduction *deduction)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "run, time, sum(samples), sum(weight)");
	op_sql_append(&sql, &deduction->source);
	op_sql_add(&sql, " GROUP BY run, time");
	OP_TRY(ask(deduction->round, "8488", &sql, &reply));
	while (op_reply_next(&reply)) {
		struct second second = {};

		second.key.run = op_reply_uint(&reply, 8);
		second.key.time = op_reply_uint(&reply, 4);
		second.sent_samples = op_reply_uint(&reply, 8);
		second.sent_weight = op_reply_uint(&reply, 8);
		OP_TRY(op_vector_push(&deduction->seconds, second));
	}
	op_for_each (count, &deduction->remainder->profile.counts) {
		struct second *second = second_of(deduction, count);

		if (second) {
			second->samples += count->samples;
			second->weight += count->weight;
		}
	}
	return NULL;
}

static bool is_all_sent(const struct second *second)
{
	return second->samples == second->sent_samples &&
	       second->weight == second->sent_weight;
}

static struct op_error *add_debt(struct deduction *deduction,
				 struct op_reply *reply)
{
	uint64_t columns[sizeof(struct debt) / sizeof(uint64_t)];
	struct debt debt;

	for (size_t i = 0; i < OP_COUNT_OF(columns); i++)
		columns[i] = op_reply_uint(reply, 8);
	memcpy(&debt, columns, sizeof(debt));
	return op_vector_push(&deduction->debts, debt);
}

#define DEBT_KEY                                                           \
	"run, toUInt64(time), toUInt64(nanoseconds), event, application, " \
	"comm, cgroup, toUInt64(tgid), toUInt64(tid), toUInt64(cpu), "     \
	"stack, function, displacement"

/* Only the few seconds that were sent in part need their counts compared. */
static struct op_error *read_debts(struct deduction *deduction)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, DEBT_KEY ", sum(samples), sum(weight)");
	op_sql_append(&sql, &deduction->source);
	op_sql_add(&sql, " AND (0");
	op_for_each (second, &deduction->seconds)
		if (!is_all_sent(second))
			op_sql_add(&sql,
				   " OR run = %" PRIu64
				   " AND toUInt32(time) = %" PRIu64,
				   second->key.run, second->key.time);
	op_sql_add(&sql, ") GROUP BY " DEBT_KEY);
	OP_TRY(ask(deduction->round, "8888888888888 88", &sql, &reply));
	while (op_reply_next(&reply))
		OP_TRY(add_debt(deduction, &reply));
	return NULL;
}

static struct op_error *pay_debt(struct deduction *deduction, uint64_t run,
				 struct op_count *count)
{
	struct op_cargo_count named = {};
	const struct op_cargo_moment *at = &named.moment;

	OP_TRY(op_fleet_name_count(&deduction->namer, count, &named));
	struct debt_key key = { run,
				at->time,
				at->nanoseconds,
				at->event,
				at->application,
				at->comm,
				at->cgroup,
				at->tgid,
				at->tid,
				at->cpu,
				named.stack,
				named.function,
				named.displacement };
	struct debt *debt = op_table_find(&deduction->debts, &key);

	if (!debt)
		return NULL;
	uint64_t samples = OP_MIN(debt->samples, count->samples);
	uint64_t weight = OP_MIN(debt->weight, count->weight);

	debt->samples -= samples;
	debt->weight -= weight;
	count->samples -= samples;
	count->weight -= weight;
	return NULL;
}

static struct op_error *deduct_counts(struct deduction *deduction)
{
	struct op_remainder *remainder = deduction->remainder;

	memcpy(deduction->names.secret, deduction->round->meta.secret,
	       OP_FLEET_SECRET_BYTES);
	deduction->names.is_silent = true;
	OP_TRY(op_fleet_namer_open(&deduction->namer, &deduction->names,
				   deduction->round->view.manifest.session,
				   &remainder->profile));
	op_for_each (count, &remainder->profile.counts) {
		const struct second *second = second_of(deduction, count);
		uint64_t before = count->samples;

		if (second && is_all_sent(second))
			count->samples = count->weight = 0;
		else if (second)
			OP_TRY(pay_debt(deduction, second->key.run, count));
		remainder->parts.items[run_of(deduction, count)].samples +=
			before - count->samples;
	}
	return NULL;
}

/* False if one reaches across the end of what the server has. */
static bool deduct_accounts(struct op_remainder *remainder)
{
	op_for_each (account, &remainder->profile.accounts) {
		int64_t end = remainder->parts.items[account->key.run].end;

		if (account->end <= end)
			memset(account->counters, 0, sizeof(account->counters));
		else if (account->key.time < end)
			return false;
	}
	return true;
}

/* Returns the last flush that the server has. */
static uint64_t note_ends(const struct deduction *deduction)
{
	const struct op_survey *survey = deduction->survey;
	uint64_t last = 0;

	for (size_t i = 0; i < survey->shares.count; i++) {
		struct op_ledger_row row =
			op_ledger_find(&deduction->round->ledger, survey,
				       &survey->shares.items[i]);

		deduction->remainder->parts.items[i].end = row.share.end;
		last = OP_MAX(last, row.last_flush);
	}
	return last;
}

struct op_error *op_deduct_batches(const struct op_round *round,
				   const struct op_survey *survey,
				   struct op_session_view_file *file,
				   bool *has_other_labels,
				   struct op_remainder *ret)
{
	op_auto(deduction) struct deduction deduction = { .round = round,
							  .survey = survey,
							  .remainder = ret };

	OP_TRY(find_other_labels(round, survey, has_other_labels));
	if (!*has_other_labels || survey->entry->level != OP_LEVEL_PLAIN)
		return NULL;
	OP_TRY(op_remainder_open(&round->view, file, ret));
	uint64_t last = note_ends(&deduction);

	if (last >= survey->entry->last_flush || !deduct_accounts(ret))
		return NULL;
	write_source(&deduction);
	OP_TRY(read_seconds(&deduction));
	OP_TRY(read_debts(&deduction));
	OP_TRY(deduct_counts(&deduction));
	op_remainder_close(ret, last);
	return NULL;
}
