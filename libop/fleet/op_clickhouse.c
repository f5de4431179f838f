#include "libop/fleet/op_clickhouse.h"

#include <errno.h>
#include <sys/random.h>

#include "libop/fleet/op_http.h"
#include "libop/fleet/op_refusal.h"
#include "libutil/op_time.h"
#include "libutil/op_units.h"

#define FIRST_PAUSE (250 * OP_MILLISECOND)
#define LONGEST_PAUSE (16 * OP_SECOND)

struct op_clickhouse {
	struct op_endpoint endpoint;
	struct op_http *http;
	struct op_sql parameters;
	const volatile sig_atomic_t *stop;
	struct op_notifier notifier;
	struct op_traffic traffic;
	struct op_clickhouse
		*twin; /* borrows the endpoint and the parameters */
};

struct request {
	struct op_exchange exchange;
	const char *types; /* of the rows that it gives, or NULL */
	struct op_reply *rows;
};

static struct op_error *prepare(const struct op_clickhouse_options *options,
				struct op_clickhouse *server)
{
	server->stop = options->stop;
	server->notifier = options->notifier;
	OP_TRY(op_endpoint_read(options, &server->endpoint));
	/*
	 * The server holds its status back until the statement has ended. This
	 * is no setting, so that any account may ask for it.
	 */
	op_sql_add(&server->parameters, "wait_end_of_query=1");
	OP_TRY(op_sql_check(&server->parameters));
	return op_http_open(&server->endpoint, server->stop, &server->http);
}

struct op_error *op_clickhouse_open(const struct op_clickhouse_options *options,
				    struct op_clickhouse **ret)
{
	op_auto(clickhouse) struct op_clickhouse *server =
		calloc(1, sizeof(*server));

	if (!server)
		return op_error_nomem();
	OP_TRY(prepare(options, server));
	*ret = op_take(&server);
	return NULL;
}

void op_clickhouse_close(struct op_clickhouse *server)
{
	if (!server)
		return;
	if (server->twin)
		op_http_close(server->twin->http);
	free(server->twin);
	op_http_close(server->http);
	op_endpoint_clear(&server->endpoint);
	op_sql_clear(&server->parameters);
	free(server);
}

struct op_error *op_clickhouse_twin(struct op_clickhouse *server,
				    struct op_clickhouse **ret)
{
	struct op_clickhouse *twin = server->twin ?: calloc(1, sizeof(*twin));

	if (!twin)
		return op_error_nomem();
	*ret = server->twin = twin;
	twin->endpoint = server->endpoint;
	twin->parameters = server->parameters;
	twin->stop = server->stop;
	if (!twin->http)
		OP_TRY(op_http_open(&server->endpoint, server->stop,
				    &twin->http));
	op_http_leave_signals(twin->http);
	return NULL;
}

const char *op_clickhouse_database(const struct op_clickhouse *server)
{
	return server->endpoint.database;
}

const char *op_clickhouse_name(const struct op_clickhouse *server)
{
	return server->endpoint.url;
}

struct op_traffic op_clickhouse_traffic(const struct op_clickhouse *server)
{
	struct op_traffic all = server->traffic;

	if (server->twin) {
		all.requests += server->twin->traffic.requests;
		all.sent += server->twin->traffic.sent;
		all.received += server->twin->traffic.received;
	}
	return all;
}

static void add_parameter(struct op_sql *parameters, const char *name,
			  const char *value)
{
	op_sql_add(parameters, "&%s=", name);
	for (const char *at = value; *at; at++) {
		if (*at == ' ')
			op_sql_add(parameters, "+");
		else if (strchr("._,()0123456789", *at) ||
			 ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
			op_sql_add(parameters, "%c", *at);
		else
			op_sql_add(parameters, "%%%02X", (unsigned char)*at);
	}
}

struct op_error *op_clickhouse_set(struct op_clickhouse *server,
				   const char *name, const char *value)
{
	add_parameter(&server->parameters, name, value);
	return op_sql_check(&server->parameters);
}

static struct op_error *attempt(struct op_clickhouse *server,
				struct request *request)
{
	struct op_exchange *exchange = &request->exchange;
	struct op_reply *rows = request->rows;
	op_auto(error) struct op_error *err =
		op_http_post(server->http, exchange, &server->traffic);
	bool refused = exchange->status != 200 || exchange->has_exception;
	struct op_reader rest =
		op_reader_of(rows->bytes.items, rows->bytes.count);

	if (!refused && request->types) {
		refused = !op_reply_start(rows, request->types);
		rest = refused ? rows->reader : op_reader_of(NULL, 0);
	}
	/* A current server breaks the reply off after its message. */
	if (op_holds_exception(rest) || (refused && !err))
		return op_refusal(&server->endpoint, exchange->status, rest);
	return op_take(&err);
}

/* Many hosts lose a server at once, and must not all come back at once. */
static int64_t pause_before(unsigned retry)
{
	int64_t pause = OP_MIN(FIRST_PAUSE << OP_MIN(retry, 8U), LONGEST_PAUSE);
	uint8_t chance = 0;

	if (getrandom(&chance, 1, GRND_NONBLOCK) != 1)
		return pause;
	return pause + pause / 512 * chance;
}

static struct op_error *rest_for(const struct op_clickhouse *server,
				 int64_t pause)
{
	struct timespec left = { (time_t)(pause / OP_SECOND),
				 (long)(pause % OP_SECOND) };

	do {
		if (server->stop && *server->stop)
			return op_error_os(EINTR, "gave up");
	} while (nanosleep(&left, &left));
	return NULL;
}

struct op_error *op_clickhouse_back_off(struct op_clickhouse *server,
					unsigned made, struct op_error *err)
{
	if (err->kind != OP_ERROR_BUSY)
		return err;
	if (made >= server->endpoint.attempts)
		return made > 1 ?
			       op_error_wrap(err, "after %u attempts", made) :
			       err;
	int64_t pause = pause_before(made - 1);

	op_notify(&server->notifier, "%s; trying again in %s", err->message,
		  op_rough_duration_text(pause).text);
	op_error_destroy(err);
	return rest_for(server, pause);
}

static struct op_error *run(struct op_clickhouse *server,
			    struct request *request)
{
	request->exchange.reply = &request->rows->bytes;
	for (unsigned made = 1;; made++) {
		struct op_error *err = attempt(server, request);

		if (!err)
			return NULL;
		err = op_error_wrap(err, "%s", server->endpoint.url);
		if (request->exchange.was_sent &&
		    request->exchange.at_most_once)
			return err;
		OP_TRY(op_clickhouse_back_off(server, made, err));
	}
}

static struct op_error *run_statement(struct op_clickhouse *server,
				      const char *statement, const char *types,
				      struct op_reply *rows)
{
	struct request request = {
		.exchange = { .parameters = op_sql_text(&server->parameters),
			      .body = statement,
			      .size = strlen(statement) },
		.types = types,
		.rows = rows,
	};

	return run(server, &request);
}

struct op_error *op_clickhouse_execute(struct op_clickhouse *server,
				       const char *statement)
{
	op_auto(reply) struct op_reply output = {};

	return run_statement(server, statement, NULL, &output);
}

static void add_form_part(struct op_sql *form, struct op_sql *parameters,
			  const struct op_id_table *table)
{
	op_sql_add(parameters,
		   "&%s_structure=member+UInt64&%s_format=RowBinary",
		   table->name, table->name);
	op_sql_add(form,
		   "--" OP_FORM_BOUNDARY "\r\nContent-Disposition: form-data; "
		   "name=\"%s\"; filename=\"%s\"\r\n\r\n",
		   table->name, table->name);
	op_for_each (id, &table->ids)
		op_write_uint(&form->writer, *id, sizeof(*id));
	op_sql_add(form, "\r\n");
}

/* "External data": no limit on a query's length holds for it. */
static struct op_error *run_form(struct op_clickhouse *server,
				 struct request *request, const char *statement,
				 const struct op_id_table *tables, size_t count)
{
	op_auto(sql) struct op_sql parameters = {}, form = {};

	op_sql_append(&parameters, &server->parameters);
	add_parameter(&parameters, "query", statement);
	for (size_t i = 0; i < count; i++)
		add_form_part(&form, &parameters, &tables[i]);
	op_sql_add(&form, "--" OP_FORM_BOUNDARY "--\r\n");
	OP_TRY(op_sql_check(&parameters));
	OP_TRY(op_sql_check(&form));
	request->exchange = (struct op_exchange){
		.parameters = op_sql_text(&parameters),
		.body = form.writer.buffer.items,
		.size = form.writer.buffer.count,
		.kind = OP_BODY_FORM,
	};
	return run(server, request);
}

struct op_error *op_clickhouse_select_among(struct op_clickhouse *server,
					    const char *types,
					    const char *query,
					    const struct op_id_table *tables,
					    size_t count, struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};
	struct request request = { .types = types, .rows = ret };

	op_sql_add(&sql, "SELECT toUInt8(%d) AS row_mark, %s FORMAT RowBinary",
		   OP_ROW_MARK, query);
	OP_TRY(op_sql_check(&sql));
	if (count)
		return run_form(server, &request, op_sql_text(&sql), tables,
				count);
	return run_statement(server, op_sql_text(&sql), types, ret);
}

struct op_error *op_clickhouse_select(struct op_clickhouse *server,
				      const char *types, const char *query,
				      struct op_reply *ret)
{
	return op_clickhouse_select_among(server, types, query, NULL, 0, ret);
}

struct op_error *op_clickhouse_insert(struct op_clickhouse *server,
				      const struct op_insert *insert)
{
	op_auto(sql) struct op_sql parameters = {};
	op_auto(reply) struct op_reply output = {};
	const struct op_buffer *body = &insert->body->buffer;

	if (insert->body->failed)
		return op_error_nomem();
	op_sql_append(&parameters, &server->parameters);
	add_parameter(&parameters, "query", insert->statement);
	op_sql_add(&parameters, "&%s", insert->packing);
	OP_TRY(op_sql_check(&parameters));
	struct request request = {
		.exchange = { .parameters = op_sql_text(&parameters),
			      .body = body->items,
			      .size = body->count,
			      .at_most_once = !insert->repeatable },
		.types = "", /* so that any output is a failure */
		.rows = &output,
	};

	return run(server, &request);
}
