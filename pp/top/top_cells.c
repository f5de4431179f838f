#include "pp/top/top_cells.h"

#include <langinfo.h>
#include <string.h>
#include <wctype.h>

#include "libutil/op_text.h"

struct layout {
	struct top_cells *cells;
	size_t skip, room;
	size_t marks; /* that the last character can still take */
	bool is_full;
};

static void append(struct top_cells *cells, wchar_t character, size_t width)
{
	cells->text[cells->length++] = character;
	cells->width += width;
}

static void put(struct layout *layout, wchar_t character, size_t width)
{
	struct top_cells *cells = layout->cells;
	size_t skipped = OP_MIN(width, layout->skip);

	layout->skip -= skipped;
	layout->marks = TOP_MARKS_PER_CELL;
	width -= skipped;
	layout->is_full |= cells->width + width > layout->room;
	if (width && !layout->is_full)
		append(cells, skipped ? L' ' : character, width);
}

static void put_mark(struct layout *layout, wchar_t mark)
{
	size_t length = layout->cells->length;

	layout->marks--;
	if (length && length + 1 < OP_COUNT_OF(layout->cells->text))
		append(layout->cells, mark, 0);
}

static void put_escape(struct layout *layout, unsigned char byte)
{
	char escape[sizeof("\\xff")];

	snprintf(escape, sizeof(escape), "\\x%02x", byte);
	for (const char *at = escape; *at; at++)
		put(layout, (unsigned char)*at, 1);
}

/* Returns how many bytes of @text it took. */
static size_t put_next(struct layout *layout, const char *text)
{
	size_t length = op_utf8_length(text);
	wchar_t character = (unsigned char)*text;
	mbstate_t state = {};
	bool is_known = length == 1 ||
			(length && !strcmp(nl_langinfo(CODESET), "UTF-8") &&
			 mbrtowc(&character, text, length, &state) == length);
	int width = is_known ? wcwidth(character) : -1;

	if (width > 0) {
		put(layout, character, width);
	} else if (!width && layout->marks &&
		   iswctype(character, wctype("combining"))) {
		put_mark(layout, character);
	} else {
		put_escape(layout, *text);
		return 1;
	}
	return length;
}

static void mark_as_cut(struct top_cells *cells, size_t room)
{
	while (cells->width >= room)
		cells->width -= wcwidth(cells->text[--cells->length]);
	while (cells->width < room - 1)
		append(cells, L' ', 1);
	append(cells, L'>', 1);
}

void top_cells_fill(struct top_cells *cells, const char *text, size_t skip,
		    size_t width)
{
	struct layout layout = { cells, skip,
				 .room = OP_MIN(width, TOP_MAX_CELLS) };

	cells->length = cells->width = 0;
	while (*text && !layout.is_full)
		text += put_next(&layout, text);
	if (layout.is_full && layout.room)
		mark_as_cut(cells, layout.room);
	cells->text[cells->length] = 0;
}
