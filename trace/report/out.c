#include "trace/report/out.h"

#include <errno.h>

#include "libutil/op_text.h"

enum {
	MOST_DIGITS = 24
};

static const char hex_digits[] = "0123456789abcdef";

static void write_through(struct trace_out *out, const void *data, size_t size)
{
	if (!out->failure && fwrite(data, 1, size, out->file) != size)
		out->failure = errno ?: EIO;
}

void trace_out_flush(struct trace_out *out)
{
	write_through(out, out->data, out->used);
	out->used = 0;
}

struct op_error *trace_out_finish(struct trace_out *out)
{
	trace_out_flush(out);
	return trace_out_status(out);
}

void trace_put_long(struct trace_out *out, const void *data, size_t size)
{
	trace_out_flush(out);
	write_through(out, data, size);
}

/* Copies of one fixed size are far quicker than exact ones. */
static inline void repeat(struct trace_out *out, char c, long count)
{
	enum {
		STEP = 32
	};

	for (; count > 0; count -= STEP) {
		memset(trace_out_room(out, STEP), c, STEP);
		out->used += OP_MIN(count, STEP);
	}
}

void trace_put_spaces(struct trace_out *out, long count)
{
	repeat(out, ' ', count);
}

static inline int decimal_length(uint64_t value)
{
	int length = 1;

	for (; value >= 10000; value /= 10000)
		length += 4;
	return length + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* The last @length digits of @value. */
static inline void put_digits(struct trace_out *out, uint64_t value, int length)
{
#define TENS(t) t "0" t "1" t "2" t "3" t "4" t "5" t "6" t "7" t "8" t "9"
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3")
		TENS("4") TENS("5") TENS("6") TENS("7") TENS("8") TENS("9");
	char *digits = trace_out_room(out, MOST_DIGITS);

	out->used += length;
	for (; length >= 2; length -= 2, value /= 100)
		memcpy(digits + length - 2, pairs + value % 100 * 2, 2);
	if (length)
		*digits = (char)('0' + value % 10);
}

void trace_put_unsigned(struct trace_out *out, uint64_t value, int width,
			char fill)
{
	int length = decimal_length(value);

	repeat(out, fill, width - length);
	put_digits(out, value, length);
	repeat(out, ' ', -width - length);
}

void trace_put_signed(struct trace_out *out, int64_t value, int width,
		      char fill)
{
	if (value >= 0) {
		trace_put_unsigned(out, value, width, fill);
		return;
	}
	int length = decimal_length(-(uint64_t)value);

	repeat(out, ' ', fill == ' ' ? width - length - 1 : 0);
	trace_put_char(out, '-');
	repeat(out, '0', fill == '0' ? width - length - 1 : 0);
	put_digits(out, -(uint64_t)value, length);
	repeat(out, ' ', -width - length - 1);
}

void trace_put_hex(struct trace_out *out, uint64_t value, int width, char fill)
{
	int length = (67 - __builtin_clzll(value | 1)) / 4;

	repeat(out, fill, width - length);
	char *digits = trace_out_room(out, MOST_DIGITS);

	for (int i = length; i--; value >>= 4)
		digits[i] = hex_digits[value & 15];
	out->used += length;
	repeat(out, ' ', -width - length);
}

void trace_put_fixed(struct trace_out *out, uint64_t value, int width,
		     int places)
{
	/* Dividing by constants is multiplying. */
	uint64_t whole = places == 3 ? value / 1000 :
			 places == 6 ? value / 1000000 :
				       value / 1000000000;

	trace_put_unsigned(out, whole, width, ' ');
	trace_put_char(out, '.');
	put_digits(out, value, places);
}

/* Of the printable character beyond ASCII that @text begins with, or 0. */
static size_t wide_length(struct trace_bytes text)
{
	char character[5] = "";

	memcpy(character, text.data, OP_MIN(text.size, (size_t)4));
	if (text.data[0] < 0x80 ||
	    (text.data[0] == 0xc2 && (unsigned char)character[1] < 0xa0))
		return 0;
	return op_utf8_length(character);
}

enum dialect {
	ONE_LINE,
	LINES,
	JSON
};

static void put_escape(struct trace_out *out, unsigned char c,
		       enum dialect dialect)
{
	if (dialect == LINES && (c == '\n' || c == '\t')) {
		trace_put_char(out, (char)c);
	} else if (c == '"' || c == '\\') {
		trace_put(out, (char[]){ '\\', (char)c }, 2);
	} else {
		trace_put_string(out, dialect != JSON ? "\\x" :
				      c < 0x80	      ? "\\u00" :
							"\\\\x");
		trace_put_hex(out, c, 2, '0');
	}
}

static inline bool is_plain(unsigned char c, enum dialect dialect)
{
	return c >= ' ' && c < 0x7f &&
	       (dialect != JSON || (c != '"' && c != '\\'));
}

/* Whether 8 bytes are all plain. With the top bits clear, no sum carries. */
static inline bool are_plain(uint64_t bytes, enum dialect dialect)
{
	const uint64_t each = 0x0101010101010101;
	uint64_t plain = ~bytes & (bytes + 0x60 * each) & ~(bytes + each);

	if (dialect == JSON)
		plain &= ((bytes ^ '"' * each) + 0x7f * each) &
			 ((bytes ^ '\\' * each) + 0x7f * each);
	return (plain & 0x80 * each) == 0x80 * each;
}

/* Nearly all text needs no escape, and goes by words, which may overlap. */
static inline bool put_if_plain(struct trace_out *out, struct trace_bytes text,
				enum dialect dialect)
{
	uint32_t halves[2];
	uint64_t bytes;

	if (text.size < 4 || text.size > TRACE_OUT_SIZE)
		return false;
	char *to = trace_out_room(out, text.size);

	for (size_t at = 0; at < text.size; at += 8) {
		size_t first = OP_MIN(at, text.size - 4),
		       second = OP_MIN(at + 4, text.size - 4);

		memcpy(to + first, memcpy(&halves[0], text.data + first, 4), 4);
		memcpy(to + second, memcpy(&halves[1], text.data + second, 4),
		       4);
		bytes = (uint64_t)halves[0] << 32 | halves[1];
		if (!are_plain(bytes, dialect))
			return false;
	}
	out->used += text.size;
	return true;
}

static void put_escaped(struct trace_out *out, struct trace_bytes text,
			enum dialect dialect)
{
	while (text.size) {
		size_t most = OP_MIN(text.size, (size_t)TRACE_OUT_SIZE),
		       step = 0;
		char *to = trace_out_room(out, most);

		for (; step < most && is_plain(text.data[step], dialect);
		     step++)
			to[step] = (char)text.data[step];
		out->used += step;
		if (!step && (step = wide_length(text)))
			trace_put(out, text.data, step);
		else if (!step)
			put_escape(out, text.data[step++], dialect);
		text.data += step;
		text.size -= step;
	}
}

void trace_put_text(struct trace_out *out, struct trace_bytes text)
{
	if (!put_if_plain(out, text, ONE_LINE))
		put_escaped(out, text, ONE_LINE);
}

void trace_put_padded(struct trace_out *out, struct trace_bytes text, int width)
{
	repeat(out, ' ', width - (long)text.size);
	trace_put_text(out, text);
	repeat(out, ' ', -width - (long)text.size);
}

void trace_put_lines(struct trace_out *out, struct trace_bytes text)
{
	put_escaped(out, text, LINES);
}

void trace_put_json(struct trace_out *out, struct trace_bytes text)
{
	trace_put_char(out, '"');
	if (!put_if_plain(out, text, JSON))
		put_escaped(out, text, JSON);
	trace_put_char(out, '"');
}

static void put_value(struct trace_out *out, const struct trace_field *field,
		      uint64_t value)
{
	if (field->is_signed)
		trace_put_signed(out, (int64_t)value, 0, ' ');
	else
		trace_put_unsigned(out, value, 0, ' ');
}

void trace_put_json_field(struct trace_out *out,
			  const struct trace_field *field,
			  const struct trace_event *event)
{
	if (field->kind == TRACE_FIELD_NUMBER) {
		put_value(out, field, trace_field_number(field, event));
		return;
	}
	if (field->kind == TRACE_FIELD_TEXT) {
		trace_put_json(out, trace_field_text(field, event));
		return;
	}
	struct trace_bytes array = trace_field_bytes(field, event);

	trace_put_char(out, '[');
	for (size_t i = 0; i < array.size / field->item_size; i++) {
		if (i)
			trace_put_char(out, ',');
		put_value(out, field, trace_field_item(field, array, i));
	}
	trace_put_char(out, ']');
}
