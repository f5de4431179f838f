/* op_fleet_scope.h: which of a fleet's rows a report is about, as SQL. */
#ifndef OP_FLEET_SCOPE_H
#define OP_FLEET_SCOPE_H
#include "libop/db/op_period.h"
#include "libop/fleet/op_clickhouse.h"
#include "libutil/op_text.h"

/** Counted from 1970. Old servers know no dates much later. */
#define OP_FLEET_LAST_DAY 46000

/** Set server and period; the rest starts zeroed. */
struct op_fleet_scope {
	struct op_clickhouse *server;
	struct op_period period; /* OP_ALL_TIME for no limit */
	/* Conditions on those tables, each of which starts with " AND ". */
	struct op_sql on_batches, on_counts;
	OP_VECTOR(struct op_id_table) tables; /* that they refer to */
	/* Of the batches in it, once op_fleet_read_runs() has met them. */
	uint32_t first_day, last_day;
	int64_t resolution; /* the coarsest */
};

void op_fleet_scope_clear(struct op_fleet_scope *scope);
#define op_drop_fleet_scope op_fleet_scope_clear

/** Add "@value IN @ids" to @sql, for queries within @scope. */
struct op_error *op_fleet_among(struct op_fleet_scope *scope,
				struct op_sql *sql, const char *value,
				const struct op_ids *ids);

/** Add an expression on batches: the value of the label @key, or "". */
void op_fleet_add_label(struct op_sql *sql, const char *key);

/* Each of these adds "TABLE WHERE ...", which " AND ..." may follow. */

/** The batches that touch the period, whether they count or not. */
void op_fleet_add_batches(const struct op_fleet_scope *scope,
			  struct op_sql *sql);
/** Those that count. A row may repeat. */
void op_fleet_add_live_batches(const struct op_fleet_scope *scope,
			       struct op_sql *sql);
/** The table of names called @table, on the days that the batches need. */
void op_fleet_add_names(const struct op_fleet_scope *scope, struct op_sql *sql,
			const char *table);
/** The counts in the period, of live batches that also meet @on_batches. */
void op_fleet_add_counts(const struct op_fleet_scope *scope, struct op_sql *sql,
			 const char *on_batches);
/** Only the condition by which that keeps to the period. */
void op_fleet_add_count_times(const struct op_fleet_scope *scope,
			      struct op_sql *sql);

/** A condition on batches: they lack one of the dimensions in a mask. */
#define OP_FLEET_LACKING " AND bitAnd(merged_away, %u) != 0"

/** When a count begins, in nanoseconds since the epoch. */
#define OP_FLEET_COUNT_TIME \
	"(toInt64(toUInt32(time)) * 1000000000 + nanoseconds)"

/** The period, cut to the times that the server's types hold. */
struct op_period op_fleet_period(const struct op_fleet_scope *scope);

/** op_clickhouse_select(), with the tables of @scope. */
struct op_error *op_fleet_select(const struct op_fleet_scope *scope,
				 const char *types, const struct op_sql *query,
				 struct op_reply *ret);
/** The same for "@head IN @ids @tail". Without ids, nothing is asked. */
struct op_error *op_fleet_look_up(const struct op_fleet_scope *scope,
				  const char *types, const struct op_sql *head,
				  const struct op_ids *ids, const char *tail,
				  struct op_reply *ret);
#endif
