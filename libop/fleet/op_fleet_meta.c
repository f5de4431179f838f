#include "libop/fleet/op_fleet_meta.h"

#define VERSIONS "toUInt32(min(version)), toUInt32(max(version)), count()"

static struct op_error *ask(struct op_clickhouse *server, const char *table,
			    bool only_versions, struct op_reply *reply)
{
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, VERSIONS "%s FROM %s.%s",
		   only_versions ?
			   "" :
			   ", toFixedString(min(secret), 16), max(horizon), "
			   "max(replicated), max(cluster)",
		   op_clickhouse_database(server), table);
	OP_TRY(op_sql_check(&sql));
	return op_clickhouse_select(server, only_versions ? "448" : "448 g21s",
				    op_sql_text(&sql), reply);
}

static struct op_error *check_version(const struct op_clickhouse *server,
				      struct op_reply *reply)
{
	op_reply_next(reply);
	unsigned least = op_reply_uint(reply, 4);
	unsigned greatest = op_reply_uint(reply, 4);

	if (!op_reply_uint(reply, 8))
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "%s: the database %s is not set up",
				     op_clickhouse_name(server),
				     op_clickhouse_database(server)),
			"run oppush --init");
	if (least == OP_FLEET_VERSION && greatest == OP_FLEET_VERSION)
		return NULL;
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"%s: the database %s has version %u of the schema, and this " PACKAGE_NAME
			" knows only version %d",
			op_clickhouse_name(server),
			op_clickhouse_database(server),
			greatest == OP_FLEET_VERSION ? least : greatest,
			OP_FLEET_VERSION),
		"use the " PACKAGE_NAME
		" that made it, or another database: URL?database=NAME");
}

/* Another version may lack the columns that we asked for. */
static struct op_error *explain(struct op_clickhouse *server, const char *table,
				struct op_error *failure)
{
	op_auto(error) struct op_error *err = failure;
	op_auto(reply) struct op_reply reply = {};

	if (err->kind == OP_ERROR_DATA &&
	    !op_failed(ask(server, table, true, &reply)))
		OP_TRY(check_version(server, &reply));
	return op_take(&err);
}

struct op_error *op_fleet_read_meta_in(struct op_clickhouse *server,
				       const char *table,
				       struct op_fleet_meta *ret)
{
	op_auto(reply) struct op_reply reply = {};
	struct op_error *err = ask(server, table, false, &reply);
	const char *cluster = NULL;

	if (err)
		return explain(server, table, err);
	OP_TRY(check_version(server, &reply));
	for (int i = 0; i < OP_FLEET_SECRET_BYTES; i++)
		ret->secret[i] = op_reply_uint(&reply, 1);
	ret->horizon = op_reply_uint(&reply, 2);
	ret->replicated = op_reply_uint(&reply, 1);
	OP_TRY(op_reply_text(&reply, &cluster));
	if (*cluster && !op_sql_is_name(cluster))
		return op_error_new(OP_ERROR_DATA,
				    "%s: the table %s names no valid cluster",
				    op_clickhouse_name(server), table);
	snprintf(ret->cluster, sizeof(ret->cluster), "%s", cluster);
	return NULL;
}

struct op_error *op_fleet_read_meta(struct op_clickhouse *server,
				    struct op_fleet_meta *ret)
{
	return op_fleet_read_meta_in(server, "meta", ret);
}
