#include "libop/fleet/op_fleet_costliest.h"

enum {
	/* Of each event. Any other has under 0.05%, and a page shows 0.5%. */
	MOST_FUNCTIONS = 2000
};

static struct op_error *ask(const struct op_fleet_scope *scope,
			    const struct op_fleet_runs *runs,
			    struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};
	bool has_one_event = runs->events.ids.list.count == 1;

	op_sql_add(&sql, "function FROM ");
	op_fleet_add_counts(scope, &sql, "");
	op_sql_append(&sql, &scope->on_counts);
	op_sql_add(
		&sql,
		" GROUP BY function%s ORDER BY %ssum(samples) DESC, function "
		"LIMIT %d%s",
		has_one_event ? "" : ", event",
		runs->weighted ? "sum(weight) DESC, " : "", MOST_FUNCTIONS,
		has_one_event ? "" : " BY event");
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
