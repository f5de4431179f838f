/* op_fleet_schema.h: the fleet's tables. doc/fleet-schema.md describes them. */
#ifndef OP_FLEET_SCHEMA_H
#define OP_FLEET_SCHEMA_H
#include "libop/fleet/op_sql.h"
#include "libutil/op_text.h"

enum {
	OP_FLEET_VERSION = 1,
	OP_FLEET_SECRET_BYTES = 16,
	/* No count stands for a longer time, in seconds. */
	OP_FLEET_COARSEST = 3600,
	/* Set in the id of a function that has no name. */
	OP_FLEET_UNNAMED = 1,
};

/** In the order of writing: no row arrives before those that it refers to. */
enum op_fleet_table {
	OP_FLEET_TEXTS,
	OP_FLEET_EVENTS,
	OP_FLEET_IMAGES,
	OP_FLEET_FUNCTIONS,
	OP_FLEET_STACKS,
	OP_FLEET_COUNTS,
	OP_FLEET_BATCHES,
	OP_FLEET_META,
	OP_FLEET_TABLES
};

struct op_fleet_column {
	const char *name, *type;
};

struct op_fleet_layout {
	const char *name;
	const struct op_fleet_column *columns; /* up to one without a name */
	const char *more_columns; /* that the server fills */
	const char *engine, *order, *shard;
	int granularity;
};

extern const struct op_fleet_layout op_fleet_layouts[OP_FLEET_TABLES];

/*
 * OP_FLEET_LIVE_HEAD "batches WHERE ..." OP_FLEET_LIVE_TAIL selects the batch,
 * run, first_flush and last_flush of each batch that counts: that starts after
 * the end of all of its run that sort before it. The condition may go by run
 * and time alone, or it could hide a batch that replaces another.
 *
 * Old servers have no running maximum, but a sum of the falls that stops at
 * zero is the distance to it.
 */
#define OP_FLEET_LIVE_HEAD                                            \
	"SELECT run, entry.1 AS first_flush, entry.2 AS last_flush, " \
	"entry.3 AS batch FROM (SELECT run, "                         \
	"arraySort(e -> (e.1, -toInt64(e.2), e.3), "                  \
	"groupArray((first_flush, last_flush, batch))) AS entries, "  \
	"arrayMap(e -> toInt64(e.2), entries) AS lasts, "             \
	"arrayMap((l, d) -> l + d, lasts, arrayCumSumNonNegative("    \
	"arrayMap(d -> -d, arrayDifference(lasts)))) AS reach FROM "
#define OP_FLEET_LIVE_TAIL                                            \
	" GROUP BY run) ARRAY JOIN entries AS entry, "                \
	"arrayPushFront(arrayPopBack(reach), toInt64(0)) AS reached " \
	"WHERE toInt64(entry.1) > reached"

/*
 * What counts are sorted by first. To search by toStartOfHour(time), an old
 * server would round a query's times in its own zone, and lose rows where that
 * is half an hour off. This it leaves alone, so queries tell it in a hint.
 */
#define OP_FLEET_HOUR "toStartOfHour(time, 'UTC')"

/** Add " AND ..." on counts, for those from the second @first to @last. */
void op_fleet_add_seconds(struct op_sql *sql, uint32_t first, uint32_t last);

/** Where the tables are. The names need no quoting. */
struct op_fleet_place {
	const char *database;
	const char *cluster; /* or NULL */
	bool replicated; /* the cluster has a ZooKeeper */
};

/** Add the statements that create the tables, meta first. They may recur. */
struct op_error *op_fleet_schema_statements(const struct op_fleet_place *place,
					    struct op_texts *statements);
#endif
