#include "libop/fleet/op_fleet_admin.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/random.h>

#include "libop/fleet/op_native.h"

/* A push that an expiry overtakes keeps its names until the next one. */
enum {
	DAYS_OF_GRACE = 7
};

/* Leaves @reply in its first row. */
OP_PRINTF(4)
static struct op_error *ask(struct op_clickhouse *server, const char *types,
			    struct op_reply *reply, const char *format, ...)
{
	op_auto(free) char *query = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&query, format, arguments);

	va_end(arguments);
	if (length < 0) {
		query = NULL;
		return op_error_nomem();
	}
	OP_TRY(op_clickhouse_select(server, types, query, reply));
	op_reply_next(reply);
	return NULL;
}

struct findings {
	bool has_tables, has_meta, has_local_meta, has_keeper;
};

static struct op_error *look_around(struct op_clickhouse *server,
				    struct findings *ret)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql names = {};

	for (int table = 0; table < OP_FLEET_TABLES; table++)
		op_sql_add(&names, "'%s', ", op_fleet_layouts[table].name);
	OP_TRY(op_sql_check(&names));
	OP_TRY(ask(server, "8888", &reply,
		   "countIf((database = '%s' AS ours) AND "
		   "name IN (%s'inbox', 'samples')), "
		   "countIf(ours AND name = 'meta'), "
		   "countIf(ours AND name = 'meta_local'), "
		   "countIf(database = 'system' AND name = 'zookeeper') "
		   "FROM system.tables",
		   op_clickhouse_database(server), op_sql_text(&names)));
	ret->has_tables = op_reply_uint(&reply, 8);
	ret->has_meta = op_reply_uint(&reply, 8);
	ret->has_local_meta = op_reply_uint(&reply, 8);
	ret->has_keeper = op_reply_uint(&reply, 8);
	return NULL;
}

static struct op_error *check_cluster(struct op_clickhouse *server,
				      const char *cluster, bool has_keeper)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(ask(server, "4", &reply,
		   "toUInt32(max(replica_num)) FROM system.clusters "
		   "WHERE cluster = '%s'",
		   cluster));
	uint64_t replicas = op_reply_uint(&reply, 4);

	if (!replicas)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "%s knows no cluster %s",
				     op_clickhouse_name(server), cluster),
			"declare it under remote_servers in the servers' configuration");
	if (replicas > 1 && !has_keeper)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"the cluster %s has replicas, but no ZooKeeper to keep them alike",
				cluster),
			"name one, or ClickHouse Keeper, under zookeeper in the servers' configuration");
	return NULL;
}

static struct op_error *taken(const struct op_clickhouse *server,
			      const char *how)
{
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "%s: the database %s %s",
					  op_clickhouse_name(server),
					  op_clickhouse_database(server), how),
			     "choose another with URL?database=NAME");
}

/* Sets *@is_set_up, and with it @meta, if an earlier call came to its end. */
static struct op_error *read_earlier(struct op_clickhouse *server,
				     const struct findings *found,
				     struct op_fleet_meta *meta,
				     bool *is_set_up)
{
	struct op_fleet_meta earlier = {};

	if (!found->has_meta && !found->has_local_meta)
		return found->has_tables ?
			       taken(server,
				     "has other tables with our names") :
			       NULL;
	op_auto(error) struct op_error *err = op_fleet_read_meta_in(
		server, found->has_local_meta ? "meta_local" : "meta",
		&earlier);

	if (err && err->kind != OP_ERROR_MISSING)
		return op_take(&err);
	if (found->has_local_meta != (*meta->cluster != '\0') ||
	    (!err && strcmp(earlier.cluster, meta->cluster) != 0))
		return taken(server, "was set up with another --cluster");
	*is_set_up = !err;
	if (*is_set_up)
		*meta = earlier;
	return NULL;
}

/* Into this server's own table, since the others may not be set up yet. */
static struct op_error *write_meta(struct op_clickhouse *server,
				   const struct op_fleet_meta *meta)
{
	op_auto(native) struct op_native block = {
		.layout = op_fleet_layouts[OP_FLEET_META].columns
	};

	op_native_number(&block, OP_FLEET_VERSION);
	op_native_put_bytes(op_native_next(&block), meta->secret,
			    sizeof(meta->secret));
	op_native_number(&block, meta->horizon);
	op_native_text(&block, meta->cluster);
	op_native_number(&block, meta->replicated);
	return op_native_insert(
		&block, server,
		(struct op_native_target){
			.table = *meta->cluster ? "meta_local" : "meta",
			.repeatable = true });
}

static struct op_error *create_tables(struct op_clickhouse *server,
				      const struct op_fleet_meta *meta)
{
	const struct op_fleet_place place = { op_clickhouse_database(server),
					      *meta->cluster ? meta->cluster :
							       NULL,
					      meta->replicated };
	op_auto(texts) struct op_texts statements = {};

	OP_TRY(op_fleet_schema_statements(&place, &statements));
	op_for_each (statement, &statements)
		OP_TRY(op_clickhouse_execute(server, *statement));
	return NULL;
}

struct op_error *op_fleet_init(struct op_clickhouse *server,
			       const char *cluster, struct op_fleet_meta *ret)
{
	struct op_fleet_meta meta = {};
	struct findings found = {};
	bool is_set_up = false;

	if (cluster && (!op_sql_is_name(cluster) ||
			strlen(cluster) >= sizeof(meta.cluster)))
		return op_error_new(
			OP_ERROR_USAGE,
			"--cluster takes a name of letters, digits and underscores");
	OP_TRY(look_around(server, &found));
	if (cluster)
		OP_TRY(check_cluster(server, cluster, found.has_keeper));
	snprintf(meta.cluster, sizeof(meta.cluster), "%s", cluster ?: "");
	meta.replicated = cluster && found.has_keeper;
	if (getrandom(meta.secret, sizeof(meta.secret), 0) < 0)
		return op_error_os(errno, "cannot choose a secret");
	OP_TRY(read_earlier(server, &found, &meta, &is_set_up));
	OP_TRY(create_tables(server, &meta));
	if (!is_set_up)
		OP_TRY(write_meta(server, &meta));
	*ret = meta;
	return NULL;
}

static struct op_error *drop_day(struct op_clickhouse *server,
				 const struct op_fleet_meta *meta,
				 const char *table, unsigned long date)
{
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "ALTER TABLE %s.%s%s", op_clickhouse_database(server),
		   table, *meta->cluster ? "_local" : "");
	if (meta->replicated)
		op_sql_add(&sql, " ON CLUSTER `%s`", meta->cluster);
	op_sql_add(&sql, " DROP PARTITION '%04lu-%02lu-%02lu'", date / 10000,
		   date / 100 % 100, date % 100);
	OP_TRY(op_sql_check(&sql));
	return op_clickhouse_execute(server, op_sql_text(&sql));
}

static struct op_error *drop_days(struct op_clickhouse *server,
				  const struct op_fleet_meta *meta,
				  const char *table, uint32_t horizon)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(ask(server, "4", &reply,
		   "toYYYYMMDD(day) FROM %s.%s WHERE day < toDate(%u) "
		   "GROUP BY day ORDER BY day",
		   op_clickhouse_database(server), table, horizon));
	for (size_t i = 0; i < reply.rows; i++, op_reply_next(&reply))
		OP_TRY(drop_day(server, meta, table, op_reply_uint(&reply, 4)));
	return NULL;
}

struct op_error *op_fleet_expire(struct op_clickhouse *server, int64_t age,
				 struct op_fleet_meta *ret)
{
	op_auto(reply) struct op_reply reply = {};
	struct op_fleet_meta meta = {};

	OP_TRY(op_fleet_read_meta(server, &meta));
	OP_TRY(ask(server, "4", &reply, "toUInt32(now())"));
	int64_t now = (int64_t)op_reply_uint(&reply, 4) * OP_SECOND;
	uint32_t horizon = op_fleet_day(op_fleet_second(now - age));

	/* First, or hosts would send again what they still have. */
	if (horizon > meta.horizon) {
		meta.horizon = horizon;
		OP_TRY(write_meta(server, &meta));
	}
	/* Backwards, so that an interruption leaves no row without its names.
	 */
	for (int table = OP_FLEET_BATCHES; table >= 0; table--) {
		uint32_t grace = table < OP_FLEET_COUNTS ? DAYS_OF_GRACE : 0;

		OP_TRY(drop_days(server, &meta, op_fleet_layouts[table].name,
				 meta.horizon - OP_MIN(grace, meta.horizon)));
	}
	*ret = meta;
	return NULL;
}
