#include "libop/fleet/op_fleet_costliest.h"

enum {
	/* Of an event: a tenth of what gets a function its lines on a page. */
	ONE_IN = 2000
};

/* Counts that are not live repeat others or soon will be, so they rank alike.
 */
static void add_counts(const struct op_fleet_scope *scope, struct op_sql *sql)
{
	if (*op_sql_text(&scope->on_batches)) {
		op_fleet_add_counts(scope, sql, "");
		return;
	}
	op_sql_add(sql, "%s.counts PREWHERE ",
		   op_clickhouse_database(scope->server));
	op_fleet_add_count_times(scope, sql);
	op_sql_add(sql, " WHERE 1");
}

static struct op_error *ask(const struct op_fleet_scope *scope,
			    const struct op_fleet_runs *runs,
			    struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};
	const char *event = runs->events.ids.list.count == 1 ? "" : ", event";

	op_sql_add(&sql,
		   "id FROM (SELECT groupArray(function) AS ids, "
		   "groupArray(n) AS costs, sum(n) AS total "
		   "FROM (SELECT function%s, sum(%s) AS n FROM ",
		   event,
		   runs->weighted ? "greatest(weight, samples)" : "samples");
	add_counts(scope, &sql);
	op_sql_append(&sql, &scope->on_counts);
	op_sql_add(
		&sql,
		" GROUP BY function%s)%s) ARRAY JOIN ids AS id, costs AS cost "
		"WHERE cost >= total / %d",
		event, *event ? " GROUP BY event" : "", ONE_IN);
	return op_fleet_select(scope, "8", &sql, ret);
}

struct op_error *op_fleet_choose_costliest(struct op_fleet_scope *scope,
					   const struct op_fleet_runs *runs,
					   struct op_fleet_ids *functions,
					   struct op_sql *displacement)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(vector) struct op_ids ids = {};

	OP_TRY(ask(scope, runs, &reply));
	while (op_reply_next(&reply)) {
		uint64_t id = op_reply_uint(&reply, 8);

		OP_TRY(op_fleet_need(functions, id, NULL));
		OP_TRY(op_vector_push(&ids, id));
	}
	op_sql_add(displacement, "if(");
	OP_TRY(op_fleet_among(scope, displacement, "function", &ids));
	op_sql_add(displacement, ", displacement, unnamed_displacement)");
	return NULL;
}
