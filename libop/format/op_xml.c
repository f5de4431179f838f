#include "libop/format/op_xml.h"

#include <ctype.h>

#include "libop/format/op_cells.h"

static const char *const entities[128] = {
	['&'] = "&amp;",
	['<'] = "&lt;",
	['>'] = "&gt;",
	['"'] = "&quot;",
};

/* Write the character at @text, and return its length. */
static size_t write_character(FILE *out, const char *text)
{
	size_t length = op_utf8_length(text) ?: 1;
	char character[5] = {};

	memcpy(character, text, length);
	/* U+FFFE and U+FFFF are valid UTF-8, but no characters to XML. */
	if (!strcmp(character, "\xef\xbf\xbe") ||
	    !strcmp(character, "\xef\xbf\xbf"))
		fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)text[2]);
	else
		op_write_printable(out, character);
	return length;
}

static void open_attribute(FILE *out, const char *name)
{
	putc_unlocked(' ', out);
	fputs_unlocked(name, out);
	fputs_unlocked("=\"", out);
}

void op_xml_text(FILE *out, const char *name, const char *text)
{
	if (!text || !*text)
		return;
	open_attribute(out, name);
	while (*text) {
		unsigned char byte = *text;

		if (byte < ' ' || byte >= 0x7f) {
			text += write_character(out, text);
			continue;
		}
		if (entities[byte])
			fputs_unlocked(entities[byte], out);
		else
			putc_unlocked(byte, out);
		text++;
	}
	putc_unlocked('"', out);
}

void op_xml_number(FILE *out, const char *name, uint64_t number)
{
	char text[OP_NUMBER_SIZE];

	op_xml_text(out, name, op_decimal_text(number, text));
}

void op_xml_address(FILE *out, const char *name, uint64_t address)
{
	char text[OP_NUMBER_SIZE];

	op_xml_text(out, name,
		    op_hex_text(address, address > UINT32_MAX ? 16 : 8, text));
}

void op_xml_name(FILE *out, const char *name, const char *text)
{
	open_attribute(out, name);
	if (!*text)
		text = "unknown";
	if (!isalpha((unsigned char)*text))
		putc_unlocked('_', out);
	for (; *text; text++)
		putc_unlocked(isalnum((unsigned char)*text) ||
					      strchr("-.", *text) ?
				      *text :
				      '_',
			      out);
	putc_unlocked('"', out);
}

void op_xml_remark(FILE *out, const char *text)
{
	fputs("<?opreport ", out);
	while (*text) {
		bool would_end = op_starts_with(text, "?>");

		text += write_character(out, text);
		if (would_end)
			putc(' ', out);
	}
	fputs(" ?>\n", out);
}
