#include "libop/fleet/op_reply.h"

static void skip_values(struct op_reader *reader, char type, uint64_t count)
{
	if (count > op_reader_left(reader))
		op_reader_fail(reader);
	else if (type != 's')
		op_read_bytes(reader, count * (type == 'g' ? 16 : type - '0'));
	else
		while (count-- && !reader->failed)
			op_read_bytes(reader, op_read_uleb(reader));
}

static void skip_columns(struct op_reader *reader, const char *types)
{
	for (const char *type = types; *type; type++) {
		if (*type == '[')
			skip_values(reader, *++type, op_read_uleb(reader));
		else if (*type != ' ')
			skip_values(reader, *type, 1);
	}
}

static bool skip_row(struct op_reader *reader, const char *types)
{
	if (op_read_uint(reader, 1) != OP_ROW_MARK)
		return false;
	skip_columns(reader, types);
	return !reader->failed;
}

void op_reply_skip(struct op_reply *reply, const char *types)
{
	skip_columns(&reply->reader, types);
}

bool op_reply_start(struct op_reply *reply, const char *types)
{
	struct op_reader all =
		op_reader_of(reply->bytes.items, reply->bytes.count);
	struct op_reader rest = all;

	for (reply->rows = 0; op_reader_left(&rest); reply->rows++) {
		reply->reader = rest;
		if (!skip_row(&rest, types))
			return false;
	}
	reply->reader = all;
	return true;
}

struct op_error *op_reply_text(struct op_reply *reply, const char **ret)
{
	uint64_t length = op_read_uleb(&reply->reader);
	const void *bytes = op_read_bytes(&reply->reader, length);

	reply->text.count = 0;
	if (bytes)
		OP_TRY(op_buffer_append(&reply->text, bytes, length));
	OP_TRY(op_vector_push(&reply->text, 0));
	*ret = (const char *)reply->text.items;
	return NULL;
}

struct op_error *op_reply_intern(struct op_reply *reply,
				 struct op_strings *pool, op_string *ret)
{
	const char *text;

	OP_TRY(op_reply_text(reply, &text));
	return op_strings_intern(pool, text, ret);
}

void op_reply_clear(struct op_reply *reply)
{
	op_vector_clear(&reply->bytes);
	op_vector_clear(&reply->text);
	*reply = (struct op_reply){};
}
