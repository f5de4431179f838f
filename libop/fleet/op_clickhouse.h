/*
 * op_clickhouse.h: statements to a ClickHouse server over HTTP. libcurl is
 * loaded by the first op_clickhouse_open(). No locking.
 *
 * A call fails with OP_ERROR_BUSY if trying later may help, after its own
 * retries; with OP_ERROR_MISSING if the database or a table is not there; with
 * OP_ERROR_USAGE if the certificate or the account is refused; and otherwise
 * with OP_ERROR_DATA. No message holds a credential.
 */
#ifndef OP_CLICKHOUSE_H
#define OP_CLICKHOUSE_H
#include <signal.h>

#include "libop/fleet/op_reply.h"
#include "libop/fleet/op_sql.h"

/** Only url is needed. What is NULL or 0 comes from the variable beside it. */
struct op_clickhouse_options {
	/** http[s]://HOST[:PORT][/PATH][?database=NAME] */
	const char *url;
	/**
	 * OPSCOPE_FLEET_CREDENTIALS: a file that holds USER:PASSWORD. Without
	 * one, OPSCOPE_FLEET_USER and OPSCOPE_FLEET_PASSWORD count.
	 */
	const char *credentials_file;
	/** OPSCOPE_FLEET_CA: trusted in place of the system's authorities. */
	const char *ca_file;
	int64_t timeout; /* OPSCOPE_FLEET_TIMEOUT, or 2m: the longest silence */
	unsigned attempts; /* OPSCOPE_FLEET_ATTEMPTS, or 4 */
	/** Once it is not 0, as by a signal handler, calls fail with EINTR. */
	const volatile sig_atomic_t *stop;
	struct op_notifier notifier; /* hears of each retry */
};

struct op_clickhouse;

/** Check the options. Nothing is sent yet. */
struct op_error *op_clickhouse_open(const struct op_clickhouse_options *options,
				    struct op_clickhouse **ret);
void op_clickhouse_close(struct op_clickhouse *server);
OP_DEFINE_DROP(clickhouse, struct op_clickhouse *, op_clickhouse_close)

/**
 * Set *@ret to a second connection, for the other job of op_run_both(). It
 * belongs to @server, tells of no retry, and lasts until a setting is added.
 */
struct op_error *op_clickhouse_twin(struct op_clickhouse *server,
				    struct op_clickhouse **ret);

/**
 * The URL's database, or "opscope": a name that needs no quotes. It is not sent
 * along, so statements write DATABASE.TABLE.
 */
const char *op_clickhouse_database(const struct op_clickhouse *server);
/** The URL without its parameters, for messages. */
const char *op_clickhouse_name(const struct op_clickhouse *server);

/**
 * Send a setting with all later statements. An account with readonly=1 is
 * refused any.
 */
struct op_error *op_clickhouse_set(struct op_clickhouse *server,
				   const char *name, const char *value);

/** Run a statement that may safely be repeated, and drop its output. */
struct op_error *op_clickhouse_execute(struct op_clickhouse *server,
				       const char *statement);

/**
 * Run "SELECT @query", whose columns have the @types of op_reply.h. Succeeds
 * only with the whole result. The caller clears @ret, also after a failure.
 *
 * A column is put before the first, so DISTINCT and UNION need a subquery.
 */
struct op_error *op_clickhouse_select(struct op_clickhouse *server,
				      const char *types, const char *query,
				      struct op_reply *ret);

OP_DEFINE_VECTOR(op_ids, uint64_t);

/** A table with one UInt64 column, which lasts for one query. */
struct op_id_table {
	const char *name;
	struct op_ids ids;
};

/** op_clickhouse_select(), for a short @query that says "IN name". */
struct op_error *op_clickhouse_select_among(struct op_clickhouse *server,
					    const char *types,
					    const char *query,
					    const struct op_id_table *tables,
					    size_t count, struct op_reply *ret);

struct op_insert {
	const char
		*statement; /* like "INSERT INTO db.table FORMAT RowBinary" */
	const struct op_writer *body;
	/** Parameters that tell how it is packed, like "decompress=1". */
	const char *packing;
	/**
	 * An attempt that failed may have stored any of the rows. Without this,
	 * another follows only if nothing was sent.
	 */
	bool repeatable;
};

struct op_error *op_clickhouse_insert(struct op_clickhouse *server,
				      const struct op_insert *insert);

/**
 * For callers that repeat several calls as one, after the @made-th attempt has
 * failed with @err. Returns NULL after a pause if another is due, or else @err.
 */
struct op_error *op_clickhouse_back_off(struct op_clickhouse *server,
					unsigned made, struct op_error *err);

/** Bytes of HTTP so far, with headers and as compressed. */
struct op_traffic {
	uint64_t requests, sent, received;
};

struct op_traffic op_clickhouse_traffic(const struct op_clickhouse *server);
#endif
