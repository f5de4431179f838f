#include "libop/fleet/op_fleet_kinds.h"

enum {
	MOST_KINDS = 8 /* each costs a look-up for every count */
};

struct traits {
	uint64_t separation, events;
};

struct sorting {
	struct traits traits[MOST_KINDS];
	struct op_ids runs[MOST_KINDS];
	size_t count;
	struct op_fleet_ids kind_of_run;
	bool by_run;
};

static void op_drop_sorting(struct sorting *sorting)
{
	for (size_t i = 0; i < MOST_KINDS; i++)
		op_vector_clear(&sorting->runs[i]);
	op_drop_fleet_ids(&sorting->kind_of_run);
}

void op_fleet_kinds_clear(struct op_fleet_kinds *kinds)
{
	op_sql_clear(&kinds->of_count);
	op_table_clear(&kinds->list);
}

static struct op_error *sort_run(struct sorting *sorting, uint64_t run,
				 struct traits traits)
{
	uint32_t kind = 0, position = 0;

	while (kind < sorting->count &&
	       memcmp(&sorting->traits[kind], &traits, sizeof(traits)) != 0)
		kind++;
	OP_TRY(op_fleet_need(&sorting->kind_of_run, run, &position));
	uint32_t *known = &sorting->kind_of_run.list.items[position].row;

	sorting->by_run |=
		kind == MOST_KINDS || (*known != OP_NONE && *known != kind);
	if (sorting->by_run)
		return NULL;
	*known = kind;
	sorting->traits[kind] = traits;
	sorting->count = OP_MAX(sorting->count, kind + 1);
	return op_vector_push(&sorting->runs[kind], run);
}

static struct op_error *add_expression(struct op_fleet_scope *scope,
				       const struct sorting *sorting,
				       struct op_sql *sql)
{
	if (sorting->by_run)
		op_sql_add(sql, "run");
	for (size_t kind = 1; !sorting->by_run && kind < sorting->count;
	     kind++) {
		op_sql_add(sql, "%s%zu * ", kind > 1 ? " + " : "", kind);
		OP_TRY(op_fleet_among(scope, sql, "run", &sorting->runs[kind]));
	}
	return op_sql_check(sql);
}

static struct op_error *add_kind(struct op_fleet_kinds *kinds,
				 const struct op_fleet_runs *runs,
				 struct op_fleet_kind kind)
{
	uint32_t position = 0;

	OP_TRY(op_table_intern(&kinds->list, &kind, &position));
	uint32_t *run = &kinds->list.items[position].run;

	/* One without accounts lies outside the period. */
	if (!runs->list.items[*run].events)
		*run = kind.run;
	return NULL;
}

struct op_error *op_fleet_find_kinds(struct op_fleet_scope *scope,
				     const struct op_fleet_runs *runs,
				     const struct op_fleet_plan *plan,
				     const struct op_profile *profile,
				     struct op_fleet_kinds *kinds)
{
	op_auto(sorting) struct sorting sorting = { .by_run = plan->by_host };

	for (size_t i = 0; i < runs->list.count; i++) {
		const struct op_fleet_run *run = &runs->list.items[i];
		struct traits traits = { profile->runs.items[i].separation,
					 plan->by_events ? run->events : 0 };

		OP_TRY(sort_run(&sorting, run->key.run, traits));
	}
	op_for_each (run, &runs->list) {
		struct op_fleet_kind kind = { { run->key.run, run->key.labels },
					      run - runs->list.items };

		if (!sorting.by_run)
			kind.key.kind = op_fleet_row(&sorting.kind_of_run,
						     run->key.run);
		OP_TRY(add_kind(kinds, runs, kind));
	}
	return add_expression(scope, &sorting, &kinds->of_count);
}
