#include "libop/fleet/op_fleet_runs.h"

#include <inttypes.h>

#include "libutil/op_both.h"

#define RUN_TYPES "1 88 4881 228 s sssssss 444 888 [s [8[8"
#define ACCOUNT_TYPES "1 888 88 [8"
/* Sorted apart, each first flush must follow the last one before it. */
#define OVERLAPS                                                             \
	"arrayExists((f, l) -> f <= l, arraySort(groupArray(first_flush)), " \
	"arrayPopBack(arrayPushFront(arraySort(groupArray(last_flush)), "    \
	"toUInt64(0))))"

enum {
	/* The account of each flush of more would cost as much as the counts.
	 */
	MOST_ITEMIZED_BATCHES = 5000
};

void op_fleet_runs_clear(struct op_fleet_runs *runs)
{
	op_table_clear(&runs->list);
	op_vector_clear(&runs->labels);
	op_drop_fleet_ids(&runs->events.ids);
	op_profile_clear(&runs->events.all);
}

static void add_label_values(const struct op_fleet_runs *runs,
			     struct op_sql *sql)
{
	op_for_each (key, runs->label_keys) {
		op_sql_add(sql, "%s",
			   key == runs->label_keys->items ? "" : ", ");
		op_fleet_add_label(sql, *key);
	}
}

void op_fleet_add_label_hash(const struct op_fleet_runs *runs,
			     struct op_sql *sql)
{
	op_sql_add(sql, "%s",
		   runs->label_keys->count ? "sipHash64(" : "(run - run");
	add_label_values(runs, sql);
	op_sql_add(sql, ")");
}

/*
 * Picking out the live batches, once each, takes twice as long as all the rest,
 * and seldom drops any. So a query first takes them all, and begins each row
 * with whether that was wrong.
 */
static const char *overlap_test(const struct op_fleet_runs *runs)
{
	return runs->overlap ? "0" : OVERLAPS;
}

/* Like op_reply_next(), for rows that begin so. */
static bool next_row(struct op_reply *reply)
{
	return op_reply_next(reply) && op_read_bytes(&reply->reader, 1);
}

/* A retry between shards can store the row of a batch twice. */
static void add_batches(const struct op_fleet_scope *scope,
			const struct op_fleet_runs *runs, struct op_sql *sql,
			const char *columns)
{
	op_sql_add(sql,
		   "(SELECT batch, first_flush, last_flush, run, toUInt64(");
	op_fleet_add_label_hash(runs, sql);
	op_sql_add(sql, ") AS label_hash, %s FROM ", columns);
	if (runs->overlap) {
		op_fleet_add_live_batches(scope, sql);
		op_sql_add(sql, " LIMIT 1 BY batch");
	} else {
		op_fleet_add_batches(scope, sql);
	}
	op_sql_add(sql, ")");
}

/*
 * With the begins and the ends of stretches sorted apart, a gap lies wherever
 * one of the former comes well after the one of the latter before it.
 */
static void add_joined_stretches(struct op_sql *sql)
{
	op_sql_add(
		sql,
		"arrayFilter((b, e) -> b - e >= %" PRId64 ", "
		"arraySort(groupArrayArray(stretch_begin_ns)) AS begins, "
		"arrayPopBack(arrayPushFront("
		"arraySort(groupArrayArray(stretch_end_ns)) AS ends, %" PRId64
		"))), "
		"arrayFilter((e, b) -> b - e >= %" PRId64 ", ends, "
		"arrayPopFront(arrayPushBack(begins, toInt64(%" PRId64 "))))",
		OP_SHORTEST_GAP, -OP_DAY, OP_SHORTEST_GAP, INT64_MAX);
}

static struct op_error *ask_for_runs(const struct op_fleet_scope *scope,
				     const struct op_fleet_runs *runs,
				     struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {}, columns = {};

	op_sql_add(
		&columns,
		"day, resolution, merged_away, samples, weighted, run_id, host, boot_id, "
		"kernel_release, machine, cpu_model, target, "
		"unwinder, cpu_mhz, separation, finished, begin_ns, end_ns, "
		"monotonic_begin, stretch_begin_ns, stretch_end_ns, ");
	op_sql_add(&columns, "%s",
		   runs->label_keys->count ? "array(" : "(emptyArrayString()");
	add_label_values(runs, &columns);
	op_sql_add(&columns, ") AS asked_labels");
	OP_TRY(op_sql_check(&columns));
	op_sql_add(
		&sql,
		"%s, run, label_hash, groupBitOr(merged_away), count(), sum(samples), "
		"max(weighted), "
		"min(day), max(day), max(resolution), any(run_id), any(host), "
		"any(boot_id), any(kernel_release), any(machine), any(cpu_model), "
		"any(target), argMin(unwinder, begin_ns), argMin(cpu_mhz, begin_ns), "
		"any(separation), max(finished), min(begin_ns), max(end_ns), "
		"argMin(monotonic_begin, begin_ns), any(asked_labels), ",
		overlap_test(runs));
	add_joined_stretches(&sql);
	op_sql_add(&sql, " FROM ");
	add_batches(scope, runs, &sql, op_sql_text(&columns));
	op_sql_add(&sql,
		   " GROUP BY run, label_hash ORDER BY min(begin_ns), run");
	return op_fleet_select(scope, RUN_TYPES, &sql, ret);
}

static void read_sizes(struct op_reply *reply, struct op_fleet_scope *scope,
		       struct op_fleet_runs *runs)
{
	runs->batches += op_reply_uint(reply, 8);
	runs->samples += op_reply_uint(reply, 8);
	runs->weighted |= op_reply_uint(reply, 1);
	uint32_t first = op_reply_uint(reply, 2),
		 last = op_reply_uint(reply, 2);
	int64_t resolution = (int64_t)op_reply_uint(reply, 8);

	scope->first_day = OP_MIN(scope->first_day, first);
	scope->last_day = OP_MAX(scope->last_day, last);
	scope->resolution =
		OP_MAX(scope->resolution, OP_MIN(resolution, OP_HOUR));
}

static int64_t read_time(struct op_reader *reader)
{
	int64_t time = (int64_t)op_read_uint(reader, 8);

	return OP_MIN(OP_MAX(time, 0), OP_FLEET_LAST_DAY * OP_DAY);
}

static struct op_error *read_run(struct op_reply *reply, uint64_t labels,
				 struct op_profile *profile)
{
	struct op_run run = {};
	op_string *texts[] = { &run.host,	    &run.boot_id,
			       &run.kernel_release, &run.machine,
			       &run.cpu_model,	    &run.target,
			       &run.unwinder };
	uint64_t size = op_read_uleb(&reply->reader);

	memcpy(run.key.id, op_read_bytes(&reply->reader, size),
	       OP_MIN(size, sizeof(run.key.id)));
	for (size_t i = 0; i < sizeof(labels); i++)
		run.key.id[i] ^= labels >> 8 * i;
	for (size_t i = 0; i < OP_COUNT_OF(texts); i++)
		OP_TRY(op_reply_intern(reply, &profile->strings, texts[i]));
	run.cpu_mhz = op_reply_uint(reply, 4);
	run.separation = op_reply_uint(reply, 4);
	run.finished = op_reply_uint(reply, 4);
	run.begin = read_time(&reply->reader);
	run.end = read_time(&reply->reader);
	run.monotonic_begin = (int64_t)op_reply_uint(reply, 8);
	return op_vector_push(&profile->runs, run);
}

static struct op_error *read_labels(struct op_reply *reply,
				    struct op_fleet_runs *runs,
				    struct op_strings *pool)
{
	if (op_read_uleb(&reply->reader) != runs->label_keys->count)
		return op_error_new(
			OP_ERROR_DATA,
			"the fleet gave other labels than were asked for");
	op_for_each (key, runs->label_keys) {
		op_string label = 0;
		const char *value;

		OP_TRY(op_reply_text(reply, &value));
		op_auto(free) char *text = op_format("%s=%s", *key, value);

		if (!text)
			return op_error_nomem();
		OP_TRY(op_strings_intern(pool, *value ? text : "", &label));
		OP_TRY(op_vector_push(&runs->labels, label));
	}
	return NULL;
}

static struct op_error *read_stretches(struct op_reply *reply,
				       struct op_profile *profile)
{
	struct op_reader begins = op_reply_array(reply, 8);
	struct op_reader ends = op_reply_array(reply, 8);

	while (op_reader_left(&begins) && op_reader_left(&ends)) {
		struct op_stretch stretch = { .begin = read_time(&begins),
					      .run = profile->runs.count - 1 };

		stretch.end = read_time(&ends);
		OP_TRY(op_vector_push(&profile->stretches, stretch));
	}
	return NULL;
}

static struct op_error *add_run(struct op_reply *reply,
				struct op_fleet_scope *scope,
				struct op_fleet_runs *runs,
				struct op_profile *profile)
{
	struct op_fleet_run run = { .key.run = op_reply_uint(reply, 8) };

	run.key.labels = op_reply_uint(reply, 8);
	run.merged_away = op_reply_uint(reply, 4);
	OP_TRY(op_vector_push(&runs->list, run));
	read_sizes(reply, scope, runs);
	OP_TRY(read_run(reply, run.key.labels, profile));
	const struct op_run *added = &profile->runs.items[runs->list.count - 1];

	op_period_extend(&runs->extent,
			 (struct op_period){ added->begin, added->end });
	OP_TRY(read_labels(reply, runs, &profile->strings));
	return read_stretches(reply, profile);
}

/* As op_timeline_cut() chooses them. */
static void add_account_times(const struct op_fleet_scope *scope,
			      struct op_sql *sql)
{
	struct op_period period = op_fleet_period(scope);

	op_sql_add(sql,
		   " WHERE account_begin - account_begin %% step < %" PRId64
		   " AND if(step >= %" PRId64 ", account_begin, "
		   "greatest(account_begin, account_end - 1)) >= %" PRId64
		   " - %" PRId64 " %% step",
		   period.end, OP_MINUTE, period.begin, period.begin);
}

static struct op_error *ask_for_accounts(const struct op_fleet_scope *scope,
					 const struct op_fleet_runs *runs,
					 struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "0, run, label_hash, event, min(account_begin), "
			 "max(account_end), sumForEach(counters) FROM ");
	add_batches(scope, runs, &sql,
		    "greatest(resolution, 1) AS step, account_event, "
		    "account_begin_ns, account_end_ns, account_counters");
	op_sql_add(
		&sql,
		" ARRAY JOIN account_event AS event, "
		"account_begin_ns AS account_begin, "
		"account_end_ns AS account_end, account_counters AS counters, "
		"arrayEnumerate(account_event) AS place");
	add_account_times(scope, &sql);
	op_sql_add(&sql, " GROUP BY run, label_hash, event "
			 "ORDER BY min(account_begin), run, min(place)");
	return op_fleet_select(scope, ACCOUNT_TYPES, &sql, ret);
}

static struct op_error *ask_for_totals(const struct op_fleet_scope *scope,
				       const struct op_fleet_runs *runs,
				       struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql,
		   "%s, run, label_hash, event, min(begin_ns), max(end_ns), "
		   "sumForEach(counters) FROM ",
		   overlap_test(runs));
	add_batches(scope, runs, &sql,
		    "begin_ns, end_ns, total_event, total_counters");
	op_sql_add(
		&sql,
		" ARRAY JOIN total_event AS event, total_counters AS counters, "
		"arrayEnumerate(total_event) AS place GROUP BY run, label_hash, event "
		"ORDER BY min(begin_ns), run, min(place)");
	return op_fleet_select(scope, ACCOUNT_TYPES, &sql, ret);
}

/* It has copies of the scope and the runs, since two are asked at once. */
struct question {
	struct op_error *(*ask)(const struct op_fleet_scope *scope,
				const struct op_fleet_runs *runs,
				struct op_reply *ret);
	const char *types;
	struct op_fleet_scope scope;
	struct op_fleet_runs runs;
	struct op_reply *reply;
};

static bool finds_overlap(struct op_reply reply, const char *types)
{
	while (op_reply_next(&reply)) {
		if (op_reply_uint(&reply, 1))
			return true;
		op_reply_skip(&reply, types + 1);
	}
	return false;
}

static struct op_error *ask_of_live_batches(void *context)
{
	struct question *q = context;

	OP_TRY(q->ask(&q->scope, &q->runs, q->reply));
	if (q->runs.overlap || !finds_overlap(*q->reply, q->types))
		return NULL;
	q->runs.overlap = true;
	return q->ask(&q->scope, &q->runs, q->reply);
}

/* The totals serve only if the batches are many, and otherwise cost little. */
static struct op_error *
ask_for_runs_and_totals(const struct op_fleet_scope *scope,
			const struct op_fleet_runs *runs,
			struct op_reply *found, struct op_reply *totals)
{
	struct question first = { ask_for_runs, RUN_TYPES, *scope, *runs,
				  found };
	struct question second = { ask_for_totals, ACCOUNT_TYPES, *scope, *runs,
				   totals };

	if (runs->exact_accounts)
		return ask_of_live_batches(&first);
	OP_TRY(op_clickhouse_twin(scope->server, &second.scope.server));
	return op_run_both(ask_of_live_batches, &first, &second);
}

/* A run that began between two queries is left out. */
static struct op_error *add_account(struct op_reply *reply,
				    struct op_fleet_runs *runs,
				    struct op_profile *profile)
{
	struct op_fleet_run wanted = { .key.run = op_reply_uint(reply, 8) };

	wanted.key.labels = op_reply_uint(reply, 8);
	struct op_fleet_run *run = op_table_find(&runs->list, &wanted.key);
	uint64_t event = op_reply_uint(reply, 8);
	struct op_account account = { .key.time = read_time(&reply->reader) };

	account.end = read_time(&reply->reader);
	struct op_reader counters = op_reply_array(reply, 8);

	for (int i = 0; i < OP_COUNTERS; i++)
		account.counters[i] = op_read_uint(&counters, 8);
	if (!run)
		return NULL;
	OP_TRY(op_fleet_take_event(&runs->events, event, profile,
				   &account.key.event));
	if (account.key.event == OP_NONE)
		return NULL;
	run->events += event;
	account.key.run = run - runs->list.items;
	return op_vector_push(&profile->accounts, account);
}

struct op_error *op_fleet_read_runs(struct op_fleet_scope *scope,
				    struct op_fleet_runs *runs,
				    struct op_profile *profile)
{
	op_auto(reply) struct op_reply found = {}, accounts = {};

	scope->first_day = OP_FLEET_LAST_DAY;
	/* A batch may be replaced by one that these set apart from it. */
	runs->overlap =
		runs->label_keys->count || *op_sql_text(&scope->on_batches);
	OP_TRY(ask_for_runs_and_totals(scope, runs, &found, &accounts));
	while (next_row(&found))
		OP_TRY(add_run(&found, scope, runs, profile));
	if (!found.rows)
		return NULL;
	profile->resolution = scope->resolution;
	runs->overlap = true; /* the rows of accounts repeat their batch */
	if (runs->exact_accounts || runs->batches <= MOST_ITEMIZED_BATCHES)
		OP_TRY(ask_for_accounts(scope, runs, &accounts));
	OP_TRY(op_fleet_list_events(scope, &runs->events.ids,
				    &runs->events.all));
	while (next_row(&accounts))
		OP_TRY(add_account(&accounts, runs, profile));
	return NULL;
}

struct op_error *op_fleet_read_extent(const struct op_fleet_scope *scope,
				      uint32_t lacking, struct op_period *ret)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "min(begin_ns), max(end_ns) FROM ");
	op_fleet_add_batches(scope, &sql);
	if (lacking)
		op_sql_add(&sql, OP_FLEET_LACKING, lacking);
	OP_TRY(op_fleet_select(scope, "88", &sql, &reply));
	op_reply_next(&reply);
	ret->begin = read_time(&reply.reader);
	ret->end = read_time(&reply.reader);
	return NULL;
}

struct op_error *op_fleet_find_weighted(const struct op_fleet_scope *scope,
					bool *ret)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "weighted FROM ");
	op_fleet_add_batches(scope, &sql);
	op_sql_add(&sql, " AND weighted LIMIT 1");
	OP_TRY(op_fleet_select(scope, "1", &sql, &reply));
	*ret = reply.rows;
	return NULL;
}
