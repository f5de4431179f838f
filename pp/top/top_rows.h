/* top_rows.h: the rows of one page, and the cursor that stays on one of them.
 */
#ifndef TOP_ROWS_H
#define TOP_ROWS_H
#include "libop/query/op_columns.h"

enum top_row_kind {
	TOP_ROW_PLAIN,
	TOP_ROW_SOURCE, /* among instructions */
	TOP_ROW_HEADING, /* spans all columns; never filtered or chosen */
	TOP_ROW_TEXT, /* spans all columns */
};

struct top_row {
	uint64_t key; /* the same in every snapshot */
	uint64_t target; /* what it leads to: a key, or 0 */
	struct op_tally self, total;
	enum top_row_kind kind;
	uint32_t name, detail; /* see top_row_text() */
};

/** A column whose title is NULL is not shown. */
struct top_titles {
	const char *self, *total, *detail, *name;
};

/** A zeroed one is empty. */
struct top_rows {
	OP_VECTOR(struct top_row) list;
	struct op_buffer texts;
	struct top_titles titles;
	struct op_tally whole; /* what the rows are shares of */
	const char *filter; /* what a row must hold to be added, or NULL */
	size_t first; /* where the cursor rests until the user moves it */
};

void top_rows_clear(struct top_rows *rows);
#define op_drop_rows top_rows_clear

/** Add @row with these texts, unless the filter refuses both. */
struct op_error *top_rows_add(struct top_rows *rows, struct top_row row,
			      const char *detail, const char *name);
/** Add a heading or a text, keyed by its position. */
OP_PRINTF(3)
struct op_error *top_rows_say(struct top_rows *rows, enum top_row_kind kind,
			      const char *format, ...);
/** By falling total or own weight. Equal rows keep their order. */
struct op_error *top_rows_sort(struct top_rows *rows, bool by_total);

/** Untrusted. */
static inline const char *top_row_text(const struct top_rows *rows,
				       uint32_t text)
{
	return (const char *)rows->texts.items + text;
}

struct top_cursor {
	size_t at, top; /* its row, and the first on the screen */
	bool is_pinned; /* the user put it there */
};

/**
 * Replace @rows with @fresh, which is left empty. A pinned @cursor follows its
 * row, and if that has no samples any more it is kept in place without.
 */
struct op_error *top_rows_replace(struct top_rows *rows, struct top_rows *fresh,
				  struct top_cursor *cursor);
/** Move by @steps rows, as far as there are any, and pin. */
void top_cursor_move(struct top_cursor *cursor, const struct top_rows *rows,
		     long steps);
/** Move to the next lighter row that has samples, or back to the heaviest. */
void top_cursor_next_hot(struct top_cursor *cursor,
			 const struct top_rows *rows);
/** The heaviest row, or 0. */
size_t top_rows_hottest(const struct top_rows *rows);
/** Scroll so that the cursor is among @height rows. */
void top_cursor_scroll(struct top_cursor *cursor, const struct top_rows *rows,
		       size_t height);
#endif
