#include "libop/fleet/op_fleet_scope.h"

#include <inttypes.h>

#include "libop/fleet/op_fleet_schema.h"

enum {
	MOST_LISTED_IDS = 16, /* more go in a table */
	SECONDS_A_DAY = 86400,
	DAYS_A_WEEK = 7,
};

#define LAST_SECOND ((int64_t)OP_FLEET_LAST_DAY * SECONDS_A_DAY)

void op_fleet_scope_clear(struct op_fleet_scope *scope)
{
	op_sql_clear(&scope->on_batches);
	op_sql_clear(&scope->on_counts);
	op_for_each (table, &scope->tables) {
		free((char *)table->name);
		op_vector_clear(&table->ids);
	}
	op_vector_clear(&scope->tables);
}

static struct op_error *add_table(struct op_fleet_scope *scope,
				  const struct op_ids *ids, const char **name)
{
	OP_TRY(op_vector_push(&scope->tables, (struct op_id_table){}));
	struct op_id_table *table =
		&scope->tables.items[scope->tables.count - 1];

	*name = table->name = op_format("chosen%zu", scope->tables.count);
	if (!table->name)
		return op_error_nomem();
	op_for_each (id, ids)
		OP_TRY(op_vector_push(&table->ids, *id));
	return NULL;
}

struct op_error *op_fleet_among(struct op_fleet_scope *scope,
				struct op_sql *sql, const char *value,
				const struct op_ids *ids)
{
	const char *table;

	if (!ids->count) {
		op_sql_add(sql, "(%s != %s)", value, value);
	} else if (ids->count <= MOST_LISTED_IDS) {
		op_sql_add(sql, "(%s IN ", value);
		op_for_each (id, ids)
			op_sql_add(sql, "%s%" PRIu64,
				   id == ids->items ? "(" : ", ", *id);
		op_sql_add(sql, "))");
	} else {
		OP_TRY(add_table(scope, ids, &table));
		op_sql_add(sql, "(%s IN %s)", value, table);
	}
	return NULL;
}

void op_fleet_add_label(struct op_sql *sql, const char *key)
{
	op_sql_add(sql, "label_values[indexOf(label_keys, ");
	op_sql_quote(sql, key);
	op_sql_add(sql, ")]");
}

static int64_t clamp(int64_t time)
{
	return OP_MIN(OP_MAX(time, 0), LAST_SECOND * OP_SECOND);
}

struct op_period op_fleet_period(const struct op_fleet_scope *scope)
{
	return (struct op_period){ clamp(scope->period.begin),
				   clamp(scope->period.end) };
}

static bool limits_begin(const struct op_fleet_scope *scope)
{
	return scope->period.begin > 0;
}

static bool limits_end(const struct op_fleet_scope *scope)
{
	return scope->period.end < LAST_SECOND * OP_SECOND;
}

static void add_batch_times(const struct op_fleet_scope *scope,
			    struct op_sql *sql)
{
	struct op_period period = op_fleet_period(scope);
	int64_t first = period.begin / OP_SECOND;

	op_sql_add(sql, "%s.batches PREWHERE day >= toDate(%" PRId64 ")",
		   op_clickhouse_database(scope->server),
		   first / SECONDS_A_DAY);
	if (limits_begin(scope))
		op_sql_add(sql, " AND ended >= toDateTime(%" PRId64 ")", first);
	if (limits_end(scope))
		op_sql_add(sql, " AND began <= toDateTime(%" PRId64 ")",
			   (period.end - 1) / OP_SECOND);
}

void op_fleet_add_batches(const struct op_fleet_scope *scope,
			  struct op_sql *sql)
{
	add_batch_times(scope, sql);
	op_sql_add(sql, " WHERE 1");
	op_sql_append(sql, &scope->on_batches);
}

/* Whether a batch counts depends on others, so no filter may come before. */
static void add_liveness(const struct op_fleet_scope *scope, struct op_sql *sql)
{
	op_sql_add(sql, "batch GLOBAL IN (SELECT batch FROM (%s",
		   OP_FLEET_LIVE_HEAD);
	add_batch_times(scope, sql);
	op_sql_add(sql, "%s))", OP_FLEET_LIVE_TAIL);
}

void op_fleet_add_live_batches(const struct op_fleet_scope *scope,
			       struct op_sql *sql)
{
	op_fleet_add_batches(scope, sql);
	op_sql_add(sql, " AND ");
	add_liveness(scope, sql);
}

void op_fleet_add_names(const struct op_fleet_scope *scope, struct op_sql *sql,
			const char *table)
{
	op_sql_add(sql,
		   "%s.%s WHERE day >= toDate(%" PRIu32
		   ") AND day < toDate(%" PRIu32 ")",
		   op_clickhouse_database(scope->server), table,
		   scope->first_day, scope->last_day + DAYS_A_WEEK);
}

/* The comparisons of whole seconds are for the index. */
void op_fleet_add_count_times(const struct op_fleet_scope *scope,
			      struct op_sql *sql)
{
	struct op_period period = op_fleet_period(scope);
	/* Resolutions divide a second, a minute or an hour, but not each other.
	 */
	int64_t first = op_time_floor(
		period.begin, scope->resolution <= OP_SECOND ? OP_SECOND :
			      scope->resolution <= OP_MINUTE ? OP_MINUTE :
							       OP_HOUR);

	op_sql_add(sql, "day >= toDate(%" PRIu32 ")", scope->first_day);
	if (limits_begin(scope) || limits_end(scope))
		op_fleet_add_seconds(sql, first / OP_SECOND,
				     (period.end - 1) / OP_SECOND);
	if (limits_begin(scope) && first != period.begin)
		op_sql_add(sql,
			   " AND " OP_FLEET_COUNT_TIME
			   " + greatest(resolution, 1) > %" PRId64,
			   period.begin);
	if (limits_end(scope) && period.end % OP_SECOND)
		op_sql_add(sql, " AND " OP_FLEET_COUNT_TIME " < %" PRId64,
			   period.end);
}

void op_fleet_add_counts(const struct op_fleet_scope *scope, struct op_sql *sql,
			 const char *on_batches)
{
	op_sql_add(sql, "%s.counts PREWHERE ",
		   op_clickhouse_database(scope->server));
	op_fleet_add_count_times(scope, sql);
	op_sql_add(sql, " WHERE ");
	if (*on_batches || *op_sql_text(&scope->on_batches)) {
		op_sql_add(sql, "batch GLOBAL IN (SELECT batch FROM ");
		op_fleet_add_live_batches(scope, sql);
		op_sql_add(sql, "%s)", on_batches);
	} else {
		add_liveness(scope, sql);
	}
}

struct op_error *op_fleet_select(const struct op_fleet_scope *scope,
				 const char *types, const struct op_sql *query,
				 struct op_reply *ret)
{
	OP_TRY(op_sql_check(&scope->on_batches));
	OP_TRY(op_sql_check(query));
	return op_clickhouse_select_among(
		scope->server, types, op_sql_text(query), scope->tables.items,
		scope->tables.count, ret);
}

struct op_error *op_fleet_look_up(const struct op_fleet_scope *scope,
				  const char *types, const struct op_sql *head,
				  const struct op_ids *ids, const char *tail,
				  struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};

	if (!ids->count)
		return NULL;
	op_sql_append(&sql, head);
	op_sql_add(&sql, " IN wanted %s", tail);
	OP_TRY(op_sql_check(&sql));
	return op_clickhouse_select_among(
		scope->server, types, op_sql_text(&sql),
		&(struct op_id_table){ "wanted", *ids }, 1, ret);
}
