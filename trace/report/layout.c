#include "trace/report/layout.h"

#include "trace/report/phrase.h"

enum {
	WIDEST = 128
};

enum conversion {
	NOTHING,
	SIGNED,
	UNSIGNED,
	HEX,
	BY_PRINTF, /* rare flags, precisions and bases */
	CHARACTER,
	POINTER,
	FUNCTION,
	FUNCTION_AND_OFFSET,
	PHRASE,
};

/* Literal text, and then one conversion. */
struct step {
	size_t literal_size;
	enum conversion conversion;
	int width;
	char fill;
	unsigned spare_bits; /* of 64, which the conversion's type lacks */
	char specification[24];
	struct trace_expression *number;
	struct trace_phrase *phrase;
};

struct trace_layout {
	struct trace_symbols *symbols;
	OP_VECTOR(struct step) steps;
	char literals[]; /* those of all steps, one after the other */
};

void trace_layout_destroy(struct trace_layout *layout)
{
	if (!layout)
		return;
	op_for_each (step, &layout->steps) {
		trace_expression_destroy(step->number);
		trace_phrase_destroy(step->phrase);
	}
	op_vector_clear(&layout->steps);
	free(layout);
}

/* Copy up to the next conversion. False at what must not be shown as it is. */
static bool take_literal(const char **format, char *to, size_t *size)
{
	const char *at = *format;

	for (; *at && (*at != '%' || at[1] == '%'); at++) {
		bool escaped = *at == '\\';
		char c = *(at += escaped || *at == '%');

		if (c < ' ' || c > '~' || (escaped && c == 'r'))
			return false;
		if (escaped && (c == 'n' || c == 't'))
			c = c == 'n' ? '\n' : '\t';
		to[(*size)++] = c;
	}
	*format = at;
	return true;
}

/* As in trace-cmd, a long has the kernel's width or ours, whichever is more. */
static unsigned take_length(const char **format, size_t long_size)
{
	unsigned long_bits = 8 * OP_MAX(long_size, sizeof(long));
	const struct {
		const char *letters;
		unsigned bits;
	} lengths[] = { { "hh", 8 },	    { "h", 16 }, { "ll", 64 },
			{ "l", long_bits }, { "L", 64 }, { "z", long_bits },
			{ "", 32 } };
	size_t i = 0;

	while (!op_starts_with(*format, lengths[i].letters))
		i++;
	*format += strlen(lengths[i].letters);
	return lengths[i].bits;
}

static enum conversion take_pointer(const char **format)
{
	if (**format && strchr("sfSF", **format))
		return *(*format)++ >= 'a' ? FUNCTION : FUNCTION_AND_OFFSET;
	return **format && strchr("MmIiUh", **format) ? NOTHING : POINTER;
}

static enum conversion take_letter(const char **format, bool plain)
{
	char letter = **format;

	if (!letter)
		return NOTHING;
	++*format;
	if (letter == 'p')
		return take_pointer(format);
	if (plain && (letter == 's' || letter == 'c'))
		return letter == 's' ? PHRASE : CHARACTER;
	if (!strchr("diuxXo", letter))
		return NOTHING;
	if (!plain || letter == 'X' || letter == 'o')
		return BY_PRINTF;
	return letter == 'x' ? HEX : letter == 'u' ? UNSIGNED : SIGNED;
}

/* *@format is just past a '%'. */
static bool take_conversion(const char **format, size_t long_size,
			    struct step *step)
{
	const char *start = *format;
	size_t flags = strspn(start, "#-0123456789.");
	const char *dot = memchr(start, '.', flags);
	char *end;
	long width = strtol(start + (*start == '#'), &end, 10);

	if (flags > 8 || labs(width) > WIDEST ||
	    (dot && strtol(dot + 1, NULL, 10) > WIDEST))
		return false;
	step->width = flags ? (int)width : 0;
	step->fill = *start == '0' ? '0' : ' ';
	*format += flags;
	step->spare_bits = 64 - take_length(format, long_size);
	snprintf(step->specification, sizeof(step->specification), "%%%.*sll%c",
		 (int)flags, start, **format);
	step->conversion = take_letter(
		format, !flags || (*start != '#' && end == start + flags));
	return step->conversion != NOTHING;
}

static bool compile(struct trace_layout *layout, const struct trace_type *type,
		    struct trace_stream *stream)
{
	const char *format = type->parsed->print_fmt.format;
	const struct tep_print_arg *arg = type->parsed->print_fmt.args;

	for (char *literal = layout->literals; *format; arg = arg->next) {
		if (op_failed(op_vector_push(&layout->steps, (struct step){})))
			return false;
		struct step *step =
			&layout->steps.items[layout->steps.count - 1];

		if (!take_literal(&format, literal, &step->literal_size))
			return false;
		literal += step->literal_size;
		if (!*format++) {
			step->literal_size -= literal[-1] == '\n';
			break;
		}
		if (!arg ||
		    !take_conversion(&format, stream->file.long_size, step))
			return false;
		if (step->conversion == PHRASE)
			step->phrase = trace_phrase_compile(
				type, arg, step->width, stream);
		else
			step->number = trace_expression_compile(type, arg);
		if (!step->phrase && !step->number)
			return false;
	}
	return true;
}

struct trace_layout *trace_layout_compile(const struct trace_type *type,
					  struct trace_stream *stream)
{
	const struct tep_event *parsed = type->parsed;
	unsigned odd = TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISBPRINT;

	if (parsed->flags & odd || !parsed->print_fmt.format)
		return NULL;
	struct trace_layout *layout =
		calloc(1, sizeof(*layout) + strlen(parsed->print_fmt.format));

	if (!layout)
		return NULL;
	layout->symbols = &stream->symbols;
	if (compile(layout, type, stream))
		return layout;
	trace_layout_destroy(layout);
	return NULL;
}

static void put_address(struct trace_out *out,
			const struct trace_layout *layout,
			enum conversion conversion, uint64_t address)
{
	struct trace_symbol symbol = {};

	if (conversion != POINTER)
		symbol = trace_symbol_at(layout->symbols, address);
	if (symbol.name)
		trace_put_text(out, trace_bytes_of(symbol.name));
	if (symbol.name && conversion == FUNCTION)
		return;
	if (conversion == POINTER && !address) {
		trace_put_string(out, "(nil)");
		return;
	}
	trace_put_string(out, symbol.name ? "+0x" : "0x");
	trace_put_hex(out, address - symbol.start, 0, ' ');
}

static void put_by_printf(struct trace_out *out, const struct step *step,
			  long long as_signed, unsigned long long as_unsigned)
{
	enum {
		ROOM = 2 * WIDEST
	};
	char *to = trace_out_room(out, ROOM);
	int length =
		strpbrk(step->specification, "di") ?
			snprintf(to, ROOM, step->specification, as_signed) :
			snprintf(to, ROOM, step->specification, as_unsigned);

	out->used += length > 0 && length < ROOM ? length : 0;
}

static void put_number(struct trace_out *out, const struct trace_layout *layout,
		       const struct step *step, uint64_t value)
{
	int64_t as_signed =
		(int64_t)(value << step->spare_bits) >> step->spare_bits;
	uint64_t as_unsigned = value << step->spare_bits >> step->spare_bits;
	unsigned char character = value;

	if (step->conversion == SIGNED)
		trace_put_signed(out, as_signed, step->width, step->fill);
	else if (step->conversion == UNSIGNED)
		trace_put_unsigned(out, as_unsigned, step->width, step->fill);
	else if (step->conversion == HEX)
		trace_put_hex(out, as_unsigned, step->width, step->fill);
	else if (step->conversion == BY_PRINTF)
		put_by_printf(out, step, as_signed, as_unsigned);
	else if (step->conversion == CHARACTER)
		trace_put_padded(
			out, (struct trace_bytes){ &character, !!character },
			step->width);
	else
		put_address(out, layout, step->conversion, value);
}

void trace_put_layout(struct trace_out *out, const struct trace_layout *layout,
		      const struct trace_event *event)
{
	const char *literal = layout->literals;

	for (size_t i = 0; i < layout->steps.count; i++) {
		const struct step *step = &layout->steps.items[i];

		trace_put(out, literal, step->literal_size);
		literal += step->literal_size;
		if (step->phrase)
			trace_put_phrase(out, step->phrase, event,
					 i + 1 == layout->steps.count);
		else if (step->number)
			put_number(out, layout, step,
				   trace_evaluate(step->number, event));
	}
}
