#include "libop/fleet/op_fleet_schema.h"

#include <string.h>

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
			{ "samples", "UInt64" }, { "weight", "UInt64" }),
		.engine = "MergeTree",
		.order = "toStartOfFifteenMinutes(time), batch, comm, stack, "
			 "function, displacement",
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
			{ "account_counters", "Array(Array(UInt64))" }),
		.more_columns = "pushed " MOMENT " DEFAULT now()",
		.engine = "MergeTree",
		.order = "toStartOfHour(ended), session, first_flush",
		.shard = "session",
		.granularity = 256,
	},
};

struct writing {
	const struct op_fleet_place *place;
	const char *everywhere; /* the clause that reaches the whole cluster */
	struct op_texts *statements;
};

/* The caller frees it; NULL without memory. */
static char *declare_columns(const struct op_fleet_layout *layout)
{
	op_auto(free) char *text = strdup("");

	for (const struct op_fleet_column *column = layout->columns;
	     text && column->name; column++) {
		op_auto(free) char *before = text;

		text = op_format("%s%s%s %s", before, *before ? ", " : "",
				 column->name, column->type);
	}
	if (!text || !layout->more_columns)
		return op_take(&text);
	return op_format("%s, %s", text, layout->more_columns);
}

static char *declare_engine(const struct op_fleet_place *place,
			    const char *engine, const char *shard,
			    const char *table)
{
	if (!place->replicated)
		return op_format("%s()", engine);
	return op_format("Replicated%s('/opscope/%s/%s/%s', '%s')", engine,
			 place->database, shard, table,
			 *shard == '{' ? "{replica}" : "{shard}-{replica}");
}

static struct op_error *create_table(const struct writing *writing,
				     const struct op_fleet_layout *layout)
{
	const struct op_fleet_place *place = writing->place;
	op_auto(free) char *columns = declare_columns(layout);
	op_auto(free) char *engine =
		declare_engine(place, layout->engine, "{shard}", layout->name);

	if (!columns || !engine)
		return op_error_nomem();
	OP_TRY(op_texts_add(
		writing->statements,
		"CREATE TABLE IF NOT EXISTS %s.%s%s%s (%s) ENGINE = %s "
		"PARTITION BY day ORDER BY (%s) SETTINGS index_granularity = %d",
		place->database, layout->name, place->cluster ? "_local" : "",
		writing->everywhere, columns, engine, layout->order,
		layout->granularity));
	if (!place->cluster)
		return NULL;
	return op_texts_add(writing->statements,
			    "CREATE TABLE IF NOT EXISTS %s.%s%s (%s) "
			    "ENGINE = Distributed('%s', '%s', '%s_local', %s)",
			    place->database, layout->name, writing->everywhere,
			    columns, place->cluster, place->database,
			    layout->name, layout->shard);
}

static struct op_error *create_views(const struct writing *writing,
				     const char *batches, const char *samples,
				     const char *batch_condition,
				     const char *count_condition)
{
	const char *database = writing->place->database;

	OP_TRY(op_texts_add(
		writing->statements,
		"CREATE VIEW IF NOT EXISTS %s.%s%s AS " OP_FLEET_LIVE_HEAD
		"%s.batches%s" OP_FLEET_LIVE_TAIL,
		database, batches, writing->everywhere, database,
		batch_condition));
	return op_texts_add(writing->statements,
			    "CREATE VIEW IF NOT EXISTS %s.%s%s AS "
			    "SELECT * FROM %s.counts WHERE %s"
			    "batch GLOBAL IN (SELECT batch FROM %s.%s)",
			    database, samples, writing->everywhere, database,
			    count_condition, database, batches);
}

static struct op_error *create_meta(const struct writing *writing)
{
	op_auto(free) char *engine =
		declare_engine(writing->place, "MergeTree", "all", "meta");

	if (!engine)
		return op_error_nomem();
	return op_texts_add(writing->statements,
			    "CREATE TABLE IF NOT EXISTS %s.meta%s "
			    "(version UInt32, secret String, horizon Date) "
			    "ENGINE = %s ORDER BY version",
			    writing->place->database, writing->everywhere,
			    engine);
}

struct op_error *op_fleet_schema_statements(const struct op_fleet_place *place,
					    struct op_texts *statements)
{
	op_auto(free) char *everywhere =
		place->replicated ?
			op_format(" ON CLUSTER `%s`", place->cluster) :
			strdup("");
	const struct writing writing = { place, everywhere, statements };

	if (!everywhere)
		return op_error_nomem();
	OP_TRY(op_texts_add(statements, "CREATE DATABASE IF NOT EXISTS %s%s",
			    place->database, everywhere));
	for (int table = 0; table < OP_FLEET_TABLES; table++)
		OP_TRY(create_table(&writing, &op_fleet_layouts[table]));
	OP_TRY(create_views(&writing, "live_batches", "samples", "", ""));
	OP_TRY(create_views(&writing, "recent_batches", "recent_samples",
			    " WHERE ended >= now() - 86400",
			    "time >= now() - 86400 AND "));
	return create_meta(&writing);
}
