#include "libop/fleet/op_sql.h"

#include <stdarg.h>

/* A NUL follows the text, but is not counted. */
static void add_text(struct op_sql *sql, const char *text)
{
	op_write_bytes(&sql->writer, text, strlen(text) + 1);
	if (!sql->writer.failed)
		sql->writer.buffer.count--;
}

void op_sql_add(struct op_sql *sql, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	if (length < 0) {
		sql->writer.failed = true;
		return;
	}
	add_text(sql, text);
	free(text);
}

void op_sql_append(struct op_sql *sql, const struct op_sql *part)
{
	add_text(sql, op_sql_text(part));
	sql->writer.failed |= part->writer.failed;
}

void op_sql_quote_bytes(struct op_sql *sql, const void *data, size_t size)
{
	const unsigned char *bytes = data;

	add_text(sql, "'");
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < ' ' || bytes[i] > '~' || bytes[i] == '\'' ||
		    bytes[i] == '\\')
			op_sql_add(sql, "\\x%02X", bytes[i]);
		else
			op_write_bytes(&sql->writer, &bytes[i], 1);
	}
	add_text(sql, "'");
}

bool op_sql_is_name(const char *text)
{
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789"
				     "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	return length && length <= 100 && !text[length] &&
	       (*text < '0' || *text > '9');
}
