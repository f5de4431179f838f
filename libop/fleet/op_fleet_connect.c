#include "libop/fleet/op_fleet_connect.h"

#include "libop/fleet/op_fleet_meta.h"

/* With these, a server leaves out shards or rows and says nothing. */
#define LOSSY_SETTINGS                                                         \
	"name, if(name LIKE '%overflow_mode%', 'throw', '0') AS harmless "     \
	"FROM system.settings WHERE changed AND value != harmless AND "        \
	"(name LIKE '%overflow_mode%' OR name IN ('skip_unavailable_shards', " \
	"'distributed_group_by_no_merge', 'limit', 'offset'))"

static struct op_error *refuse_setting(const struct op_clickhouse *server,
				       const char *name, const char *harmless)
{
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"%s: the account's setting %s could leave samples out unnoticed",
			op_clickhouse_name(server), name),
		"set it to %s in the account's profile, or give that readonly=2 so that reports can",
		harmless);
}

static struct op_error *may_change_settings(struct op_clickhouse *server,
					    bool *ret)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(op_clickhouse_select(
		server, "s",
		"value FROM system.settings WHERE name = 'readonly' AND value = '1'",
		&reply));
	*ret = !reply.rows;
	return NULL;
}

static struct op_error *settle_settings(struct op_clickhouse *server)
{
	op_auto(reply) struct op_reply reply = {};
	bool may_change = false;

	OP_TRY(may_change_settings(server, &may_change));
	OP_TRY(op_clickhouse_select(server, "ss", LOSSY_SETTINGS, &reply));
	while (op_reply_next(&reply)) {
		const char *text;

		OP_TRY(op_reply_text(&reply, &text));
		op_auto(free) char *name = strdup(text);

		OP_TRY(name ? op_reply_text(&reply, &text) : op_error_nomem());
		if (!may_change || !op_sql_is_name(name))
			return refuse_setting(server, name, text);
		OP_TRY(op_clickhouse_set(server, name, text));
	}
	if (!may_change)
		return NULL;
	/* Blocks of full length make the sums a twentieth faster. */
	OP_TRY(op_clickhouse_set(server, "preferred_block_size_bytes", "0"));
	OP_TRY(op_clickhouse_set(server, "enable_http_compression", "1"));
	return op_clickhouse_set(server, "http_zlib_compression_level", "1");
}

struct op_error *op_fleet_connect(const char *url, struct op_notifier notifier,
				  struct op_clickhouse **ret)
{
	const struct op_clickhouse_options options = { .url = url,
						       .notifier = notifier };
	op_auto(clickhouse) struct op_clickhouse *server = NULL;
	struct op_fleet_meta meta;

	OP_TRY(op_clickhouse_open(&options, &server));
	OP_TRY(settle_settings(server));
	OP_TRY(op_fleet_read_meta(server, &meta));
	*ret = op_take(&server);
	return NULL;
}
