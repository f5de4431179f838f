#include "libop/fleet/op_rows.h"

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

static bool skip_row(struct op_reader *reader, const char *types)
{
	if (op_read_uint(reader, 1) != OP_ROW_MARK)
		return false;
	for (const char *type = types; *type; type++) {
		if (*type == '[')
			skip_values(reader, *++type, op_read_uleb(reader));
		else if (*type != ' ')
			skip_values(reader, *type, 1);
	}
	return !reader->failed;
}

bool op_rows_start(struct op_rows *rows, const char *types)
{
	struct op_reader all =
		op_reader_of(rows->reply.items, rows->reply.count);
	struct op_reader rest = all;

	for (rows->count = 0; op_reader_left(&rest); rows->count++) {
		rows->reader = rest;
		if (!skip_row(&rest, types))
			return false;
	}
	rows->reader = all;
	return true;
}

struct op_error *op_rows_text(struct op_rows *rows, const char **ret)
{
	uint64_t length = op_read_uleb(&rows->reader);
	const void *bytes = op_read_bytes(&rows->reader, length);

	rows->text.count = 0;
	if (bytes)
		OP_TRY(op_buffer_append(&rows->text, bytes, length));
	OP_TRY(op_vector_push(&rows->text, 0));
	*ret = (const char *)rows->text.items;
	return NULL;
}

struct op_error *op_rows_intern(struct op_rows *rows, struct op_strings *pool,
				op_string *ret)
{
	const char *text;

	OP_TRY(op_rows_text(rows, &text));
	return op_strings_intern(pool, text, ret);
}

void op_rows_clear(struct op_rows *rows)
{
	op_vector_clear(&rows->reply);
	op_vector_clear(&rows->text);
	*rows = (struct op_rows){};
}
