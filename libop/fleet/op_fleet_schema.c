#include "libop/fleet/op_fleet_schema.h"

#include "libop/fleet/op_cargo_row.h"
#include "libop/fleet/op_cargo_sql.h"

#define COLUMNS(...)                            \
	(const struct op_fleet_column[])        \
	{                                       \
		{ "day", "Date" }, __VA_ARGS__, \
		{                               \
		}                               \
	}
#define NAMES(table, rows, ...)                                               \
	{                                                                     \
		.name = (table),                                              \
		.columns = COLUMNS({ "id", "UInt64" }, __VA_ARGS__),          \
		.engine = "ReplacingMergeTree", .order = "id", .shard = "id", \
		.granularity = (rows)                                         \
	}
#define MOMENT "DateTime('UTC')"

const struct op_fleet_layout op_fleet_layouts[OP_FLEET_TABLES] = {
	[OP_FLEET_TEXTS] = NAMES("texts", 1024, { "text", "String" }),
	[OP_FLEET_EVENTS] = NAMES("events", 1024, { "name", "String" },
		{ "period", "UInt64" }, { "frequency", "UInt32" },
		{ "unit_mask", "UInt32" }, { "flags", "UInt32" },
		{ "description", "String" }, { "mask_description", "String" }),
	[OP_FLEET_IMAGES] = NAMES("images", 1024, { "kind", "UInt32" },
		{ "path", "String" }, { "build_id", "String" },
		{ "owner", "UInt32" }, { "names", "UInt32" },
		{ "problem", "String" }, { "debuglink", "String" },
		{ "debuglink_crc", "UInt32" }, { "link_base", "UInt64" }),
	[OP_FLEET_FUNCTIONS] = NAMES("functions", 1024, { "image", "UInt64" },
		{ "name", "String" }, { "start", "UInt64" },
		{ "size", "UInt64" }, { "ticket", "UInt64" }),
	[OP_FLEET_STACKS] = NAMES("stacks", 256,
		{ "functions", "Array(UInt64)" },
		{ "displacements", "Array(UInt64)" }),
	[OP_FLEET_COUNTS] = {
		.name = "counts",
		.columns = COLUMNS({ "session", "UInt64" }, { "batch", "UInt64" },
			{ "run", "UInt64" }, { "time", MOMENT },
			{ "nanoseconds", "UInt32" }, { "resolution", "Int64" },
			{ "event", "UInt64" }, { "application", "UInt64" },
			{ "comm", "UInt64" }, { "cgroup", "UInt64" },
			{ "tgid", "UInt32" }, { "tid", "UInt32" },
			{ "cpu", "UInt32" }, { "stack", "UInt64" },
			{ "function", "UInt64" }, { "displacement", "UInt64" },
			{ "unnamed_displacement", "UInt64" },
			{ "samples", "UInt64" }, { "weight", "UInt64" }),
		.engine = "MergeTree",
		/* A program's rows lie together, so its sums stay in the cache. */
		.order = OP_FLEET_HOUR ", application, "
			 "toStartOfFifteenMinutes(time), batch, "
			 "comm, stack, function, displacement",
		.shard = "session",
		.granularity = 8192,
	},
	[OP_FLEET_BATCHES] = {
		.name = "batches",
		.columns = COLUMNS({ "session", "UInt64" }, { "batch", "UInt64" },
			{ "first_flush", "UInt64" }, { "last_flush", "UInt64" },
			{ "began", MOMENT }, { "ended", MOMENT },
			{ "resolution", "Int64" }, { "merged_away", "UInt32" },
			{ "label_keys", "Array(String)" },
			{ "label_values", "Array(String)" },
			{ "run", "UInt64" }, { "samples", "UInt64" },
			{ "weighted", "UInt8" },
			{ "run_id", "String" }, { "host", "String" },
			{ "boot_id", "String" }, { "kernel_release", "String" },
			{ "machine", "String" }, { "cpu_model", "String" },
			{ "cpu_mhz", "UInt32" }, { "target", "String" },
			{ "unwinder", "String" }, { "separation", "UInt32" },
			{ "finished", "UInt32" }, { "begin_ns", "Int64" },
			{ "end_ns", "Int64" }, { "monotonic_begin", "Int64" },
			{ "stretch_begin_ns", "Array(Int64)" },
			{ "stretch_end_ns", "Array(Int64)" },
			{ "account_event", "Array(UInt64)" },
			{ "account_begin_ns", "Array(Int64)" },
			{ "account_end_ns", "Array(Int64)" },
			{ "account_counters", "Array(Array(UInt64))" },
			{ "total_event", "Array(UInt64)" },
			{ "total_counters", "Array(Array(UInt64))" }),
		.more_columns = "pushed " MOMENT " DEFAULT now()",
		.engine = "MergeTree",
		.order = "toStartOfFifteenMinutes(ended), session, first_flush",
		.shard = "session",
		.granularity = 256,
	},
	[OP_FLEET_META] = {
		.name = "meta",
		.columns = (const struct op_fleet_column[]){
			{ "version", "UInt32" }, { "secret", "String" },
			{ "horizon", "Date" }, { "cluster", "String" },
			{ "replicated", "UInt8" }, {} },
		.engine = "MergeTree",
		.order = "version",
		.shard = "version",
		.granularity = 8192,
	},
};

void op_fleet_add_seconds(struct op_sql *sql, uint32_t first, uint32_t last)
{
	op_sql_add(sql,
		   " AND time >= toDateTime(%u) AND time <= toDateTime(%u) AND "
		   "indexHint(" OP_FLEET_HOUR
		   " >= toDateTime(%u) AND " OP_FLEET_HOUR
		   " <= toDateTime(%u))",
		   first, last, first - first % 3600, last);
}

struct writing {
	const struct op_fleet_place *place;
	struct op_texts *statements;
	struct op_sql sql; /* the statement at hand */
};

static void op_drop_writing(struct writing *writing)
{
	op_sql_clear(&writing->sql);
}

static void reach_cluster(struct writing *writing)
{
	if (writing->place->replicated)
		op_sql_add(&writing->sql, " ON CLUSTER `%s`",
			   writing->place->cluster);
}

static void begin(struct writing *writing, const char *kind, const char *name,
		  const char *suffix)
{
	op_sql_add(&writing->sql, "CREATE %s IF NOT EXISTS %s.%s%s", kind,
		   writing->place->database, name, suffix);
	reach_cluster(writing);
}

static struct op_error *end(struct writing *writing)
{
	OP_TRY(op_sql_check(&writing->sql));
	OP_TRY(op_texts_add(writing->statements, "%s",
			    op_sql_text(&writing->sql)));
	op_sql_clear(&writing->sql);
	return NULL;
}

static void declare(struct op_sql *sql, const struct op_fleet_column *columns,
		    const char *more)
{
	for (const struct op_fleet_column *at = columns; at->name; at++)
		op_sql_add(sql, "%s%s %s", at == columns ? " (" : ", ",
			   at->name, at->type);
	op_sql_add(sql, "%s%s) ENGINE = ", more ? ", " : "", more ?: "");
}

static struct op_error *create_table(struct writing *writing,
				     enum op_fleet_table table)
{
	const struct op_fleet_layout *layout = &op_fleet_layouts[table];
	const struct op_fleet_place *place = writing->place;
	struct op_sql *sql = &writing->sql;

	begin(writing, "TABLE", layout->name, place->cluster ? "_local" : "");
	declare(sql, layout->columns, layout->more_columns);
	if (place->replicated)
		op_sql_add(
			sql,
			"Replicated%s('/opscope/%s/{shard}/%s', '{replica}')",
			layout->engine, place->database, layout->name);
	else
		op_sql_add(sql, "%s()", layout->engine);
	op_sql_add(sql, "%s ORDER BY (%s) SETTINGS index_granularity = %d",
		   table == OP_FLEET_META ? "" : " PARTITION BY day",
		   layout->order, layout->granularity);
	OP_TRY(end(writing));
	if (!place->cluster)
		return NULL;
	begin(writing, "TABLE", layout->name, "");
	declare(sql, layout->columns, layout->more_columns);
	op_sql_add(sql, "Distributed('%s', '%s', '%s_local', %s)",
		   place->cluster, place->database, layout->name,
		   layout->shard);
	return end(writing);
}

static struct op_error *create_views(struct writing *writing, bool recent)
{
	const char *database = writing->place->database;
	const char *batches = recent ? "recent_batches" : "live_batches";

	begin(writing, "VIEW", batches, "");
	op_sql_add(&writing->sql,
		   " AS " OP_FLEET_LIVE_HEAD "%s.batches%s" OP_FLEET_LIVE_TAIL,
		   database, recent ? " WHERE ended >= now() - 86400" : "");
	OP_TRY(end(writing));
	begin(writing, "VIEW", recent ? "recent_samples" : "samples", "");
	op_sql_add(&writing->sql,
		   " AS SELECT * FROM %s.counts WHERE %s"
		   "batch GLOBAL IN (SELECT batch FROM %s.%s)",
		   database, recent ? "time >= now() - 86400 AND " : "",
		   database, batches);
	return end(writing);
}

static struct op_error *
create_unpacker(struct writing *writing, const char *table,
		void (*add_select)(struct op_sql *sql, const char *database))
{
	begin(writing, "MATERIALIZED VIEW", "inbox_to_", table);
	op_sql_add(&writing->sql, " TO %s.%s AS ", writing->place->database,
		   table);
	add_select(&writing->sql, writing->place->database);
	return end(writing);
}

static struct op_error *create_inbox(struct writing *writing)
{
	begin(writing, "TABLE", "inbox", "");
	declare(&writing->sql, op_cargo_columns, NULL);
	op_sql_add(&writing->sql, "Null");
	OP_TRY(end(writing));
	OP_TRY(create_unpacker(writing, "functions",
			       op_cargo_select_functions));
	OP_TRY(create_unpacker(writing, "stacks", op_cargo_select_stacks));
	return create_unpacker(writing, "counts", op_cargo_select_counts);
}

struct op_error *op_fleet_schema_statements(const struct op_fleet_place *place,
					    struct op_texts *statements)
{
	op_auto(writing) struct writing writing = { .place = place,
						    .statements = statements };

	op_sql_add(&writing.sql, "CREATE DATABASE IF NOT EXISTS %s",
		   place->database);
	reach_cluster(&writing);
	OP_TRY(end(&writing));
	for (int table = OP_FLEET_TABLES; table--;)
		OP_TRY(create_table(&writing, table));
	OP_TRY(create_views(&writing, false));
	OP_TRY(create_views(&writing, true));
	return create_inbox(&writing);
}
