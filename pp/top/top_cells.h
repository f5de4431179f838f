/* top_cells.h: untrusted text as characters that only fill cells of a screen.
 */
#ifndef TOP_CELLS_H
#define TOP_CELLS_H
#include <stddef.h>
#include <wchar.h>

enum {
	TOP_MAX_CELLS = 1024,
	TOP_MARKS_PER_CELL = 3, /* combining ones */
};

struct top_cells {
	wchar_t text[TOP_MAX_CELLS * (1 + TOP_MARKS_PER_CELL) + 1];
	size_t length; /* of text, which also ends with a NUL */
	size_t width; /* in cells */
};

/**
 * Lay out the UTF-8 @text from its cell @skip on, in at most @width cells, the
 * last of which is ">" if it goes on. Each byte of what the locale cannot show,
 * or what might steer a terminal or reorder a line, becomes \xHH.
 */
void top_cells_fill(struct top_cells *cells, const char *text, size_t skip,
		    size_t width);
#endif
