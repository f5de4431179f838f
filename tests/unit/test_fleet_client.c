#include "libop/fleet/op_endpoint.h"
#include "libop/fleet/op_refusal.h"
#include "tests/unit/unit.h"

/* This only reads the URL and the environment: nothing is sent. */
static struct op_error *read_url(const char *url)
{
	op_auto(endpoint) struct op_endpoint endpoint = {};

	return op_endpoint_read(&(struct op_clickhouse_options){ .url = url },
				&endpoint);
}

TEST(a_password_leaves_the_machine_only_under_tls)
{
	unsetenv("OPSCOPE_FLEET_CREDENTIALS");
	unsetenv("OPSCOPE_FLEET_PLAIN_HTTP");
	setenv("OPSCOPE_FLEET_PASSWORD", "secret", true);
	assert_ok(read_url("HTTPS://db.example:8443"));
	assert_ok(read_url("http://localhost:8123/?database=a"));
	assert_ok(read_url("http://[::1]:8123"));
	assert_fails(read_url("http://db.example:8123"), OP_ERROR_USAGE,
		     "unencrypted");
	assert_fails(read_url("http://127.0.0.1.example"), OP_ERROR_USAGE,
		     "unencrypted");
	setenv("OPSCOPE_FLEET_PLAIN_HTTP", "1", true);
	assert_ok(read_url("http://db.example:8123"));
	unsetenv("OPSCOPE_FLEET_PLAIN_HTTP");
	unsetenv("OPSCOPE_FLEET_PASSWORD");
}

TEST(a_literal_holds_no_quote_backslash_or_raw_byte)
{
	op_auto(sql) struct op_sql sql = {};

	op_sql_quote_bytes(&sql, "a'\\\0\n\xff%", 7);
	ck_assert_str_eq(op_sql_text(&sql), "'a\\x27\\x5C\\x00\\x0A\\xFF%'");
}

TEST(a_reply_is_whole_only_where_a_row_ends)
{
	static const char row[] = "\xfe\x07\x00"
				  "\x02hi"
				  "\x02\x01x\x00";
	const size_t size = sizeof(row) - 1;

	for (size_t length = 0; length <= 3 * size; length++) {
		op_auto(reply) struct op_reply reply = {};

		for (size_t i = 0; i < length; i++)
			assert_ok(op_vector_push(&reply.bytes, row[i % size]));
		ck_assert_int_eq(op_reply_start(&reply, "2 s [s"),
				 length % size == 0);
		ck_assert_uint_eq(reply.rows, length / size);
	}
}

TEST(a_current_servers_refusal_does_not_name_the_account)
{
	static const char text[] =
		"Code: 497. DB::Exception: alice: Not enough privileges";
	const struct op_endpoint endpoint = { .user = "alice" };

	assert_fails(op_refusal(&endpoint, 403,
				op_reader_of(text, sizeof(text) - 1)),
		     OP_ERROR_USAGE, "*****: Not enough privileges");
}
