#include "libutil/op_text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

static char *format_list(const char *format, va_list args)
{
	char *text;

	return vasprintf(&text, format, args) < 0 ? NULL : text;
}

char *op_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = format_list(format, args);
	va_end(args);
	return text;
}

struct op_error *op_texts_add(struct op_texts *texts, const char *format, ...)
{
	va_list args;

	OP_TRY(op_vector_reserve(texts, 1));
	va_start(args, format);
	char *text = format_list(format, args);
	va_end(args);
	if (!text)
		return op_error_nomem();
	texts->items[texts->count++] = text;
	return NULL;
}

struct op_error *op_texts_split(struct op_texts *texts, const char *list)
{
	op_auto(free) char *part = malloc(strlen(list) + 1);

	if (!part)
		return op_error_nomem();
	while (*list) {
		int length = 0;

		for (; *list && *list != ','; list++) {
			list += list[0] == '\\' && list[1] == ',';
			part[length++] = *list;
		}
		list += *list == ',';
		if (length)
			OP_TRY(op_texts_add(texts, "%.*s", length, part));
	}
	return NULL;
}

struct op_error *op_texts_split_all(struct op_texts *texts, char *const *lists)
{
	for (; lists && *lists; lists++)
		OP_TRY(op_texts_split(texts, *lists));
	return NULL;
}

struct op_error *op_join(char *const *words, size_t count, char between,
			 char **ret)
{
	op_auto(vector) struct op_buffer text = {};

	for (size_t i = 0; i < count; i++) {
		OP_TRY(op_buffer_append(&text, words[i], strlen(words[i])));
		OP_TRY(op_buffer_append(&text, i + 1 < count ? &between : "",
					1));
	}
	*ret = (char *)op_take(&text.items);
	return NULL;
}

bool op_texts_contain(const struct op_texts *texts, const char *text)
{
	op_for_each (item, texts)
		if (!strcmp(*item, text))
			return true;
	return false;
}

void op_texts_clear(struct op_texts *texts)
{
	op_for_each (item, texts)
		free(*item);
	op_vector_clear(texts);
}

bool op_parse_number(const char *text, int base, uint64_t *ret)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return false;
	errno = 0;
	uint64_t value = strtoull(text, &end, base);

	if (errno || *end)
		return false;
	*ret = value;
	return true;
}

static struct op_error *add_once(struct op_numbers *numbers, uint32_t number)
{
	op_for_each (item, numbers)
		if (*item == number)
			return NULL;
	return op_vector_push(numbers, number);
}

static struct op_error *add_range(char *range, uint32_t limit, size_t *named,
				  struct op_numbers *numbers)
{
	char *to = range;
	const char *from = strsep(&to, "-");
	uint64_t first, last;

	if (!op_parse_number(from, 10, &first) ||
	    !op_parse_number(to ? to : from, 10, &last) || first > last ||
	    last >= limit)
		return op_error_new(
			OP_ERROR_USAGE,
			"expected numbers below %u in a list such as 0,2-5",
			limit);
	/* Each is compared with all before it, here and where it is used. */
	*named += last - first + 1;
	if (*named > OP_MOST_LISTED)
		return op_error_new(OP_ERROR_USAGE,
				    "a list may name at most %d numbers",
				    OP_MOST_LISTED);
	while (first <= last)
		OP_TRY(add_once(numbers, first++));
	return NULL;
}

struct op_error *op_parse_ranges(const char *list, uint32_t limit,
				 struct op_numbers *numbers)
{
	op_auto(texts) struct op_texts ranges = {};
	size_t named = numbers->count;

	OP_TRY(op_texts_split(&ranges, list));
	op_for_each (range, &ranges)
		OP_TRY(add_range(*range, limit, &named, numbers));
	return NULL;
}

size_t op_utf8_length(const char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t code = bytes[0] & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code < 0xe000;

	return code < smallest[length] || code > 0x10ffff || surrogate ? 0 :
									 length;
}

/* How many bytes from @text on can be shown as they are. */
static size_t printable_span(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;

	for (size_t at = 0;;) {
		while (bytes[at] >= ' ' && bytes[at] < 0x7f)
			at++;
		size_t length = op_utf8_length(text + at);
		bool c1_control = bytes[at] == 0xc2 && bytes[at + 1] < 0xa0;

		if (length < 2 || c1_control)
			return at;
		at += length;
	}
}

size_t op_write_printable(FILE *out, const char *text)
{
	size_t written = 0;

	while (*text) {
		size_t span = printable_span(text);

		written += fwrite_unlocked(text, 1, span, out);
		text += span;
		if (*text)
			written +=
				fprintf(out, "\\x%02x", (unsigned char)*text++);
	}
	return written;
}
