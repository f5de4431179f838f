#include "daemon/key_value.h"

#include <ctype.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text that is pasted from a web page has no-break spaces too. */
static char *skip_spaces(char *text)
{
	while (isblank((unsigned char)*text) ||
	       op_starts_with(text, NO_BREAK_SPACE))
		text += *text == *NO_BREAK_SPACE ? strlen(NO_BREAK_SPACE) : 1;
	return text;
}

char *trim(char *text)
{
	text = skip_spaces(text);
	for (char *end = strchr(text, '\0');
	     end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

/* People quote and comment as they would in a shell script. */
static char *bare_value(char *value)
{
	value = skip_spaces(value);
	char *closing = *value == '"' || *value == '\'' ?
				strchr(value + 1, *value) :
				NULL;

	if (closing) {
		*closing = '\0';
		return value + 1;
	}
	char *end = strchrnul(value, '#');

	while (*end && end > value && !isblank((unsigned char)end[-1]))
		end = strchrnul(end + 1, '#');
	*end = '\0';
	return trim(value);
}

static bool is_key(const char *text)
{
	const char *at = text;

	while (isalnum((unsigned char)*at) || *at == '_' || *at == '-')
		at++;
	return at != text && !*at;
}

/* Cut off the first line of *@text, which ends in LF, CRLF or CR. */
static char *next_line(char **text)
{
	char *line = *text, *end = strpbrk(line, "\r\n");

	*text = end ? end + 1 + op_starts_with(end, "\r\n") : NULL;
	if (end)
		*end = '\0';
	return line;
}

static struct op_error *read_line(char *line, unsigned number,
				  key_value_handler *handler, void *context)
{
	line = trim(line);
	if (!*line || *line == '#')
		return NULL;
	const char *key = trim(strsep(&line, "="));

	if (!line)
		return op_error_hint(
			op_error_new(OP_ERROR_DATA, "expected KEY=value"),
			"begin a comment with #");
	if (!is_key(key))
		return op_error_hint(
			op_error_new(OP_ERROR_DATA,
				     "expected KEY=value, and \"%s\" is no key",
				     key),
			"use only ASCII letters, digits, - and _, and plain spaces");
	return handler(context, number, key, bare_value(line));
}

struct op_error *key_value_parse(struct op_buffer *file,
				 key_value_handler *handler, void *context)
{
	char *text = (char *)file->items;

	if (strlen(text) != file->count)
		return op_error_new(OP_ERROR_DATA, "it is not UTF-8 text");
	if (op_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	for (unsigned number = 1; text; number++) {
		struct op_error *err =
			read_line(next_line(&text), number, handler, context);

		if (err)
			return op_error_wrap(err, "line %u", number);
	}
	return NULL;
}
