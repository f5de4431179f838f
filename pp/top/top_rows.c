#include "pp/top/top_rows.h"

#include <stdarg.h>

#include "libutil/op_sort.h"

void top_rows_clear(struct top_rows *rows)
{
	op_vector_clear(&rows->list);
	op_vector_clear(&rows->texts);
}

static struct op_error *add_text(struct top_rows *rows, const char *text,
				 uint32_t *ret)
{
	*ret = rows->texts.count;
	return op_buffer_append(&rows->texts, text, strlen(text) + 1);
}

struct op_error *top_rows_add(struct top_rows *rows, struct top_row row,
			      const char *detail, const char *name)
{
	if (row.kind != TOP_ROW_HEADING && rows->filter && *rows->filter &&
	    !strcasestr(name, rows->filter) &&
	    !strcasestr(detail, rows->filter))
		return NULL;
	OP_TRY(add_text(rows, detail, &row.detail));
	OP_TRY(add_text(rows, name, &row.name));
	return op_vector_push(&rows->list, row);
}

struct op_error *top_rows_say(struct top_rows *rows, enum top_row_kind kind,
			      const char *format, ...)
{
	struct top_row row = { .key = rows->list.count, .kind = kind };
	op_auto(free) char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return text ? top_rows_add(rows, row, "", text) : op_error_nomem();
}

struct op_error *top_rows_sort(struct top_rows *rows, bool by_total)
{
	size_t count = rows->list.count;
	op_auto(free) struct op_sort_entry *order =
		calloc(count + 1, sizeof(*order));
	op_auto(free) struct top_row *unsorted =
		calloc(count + 1, sizeof(*unsorted));

	if (!order || !unsorted)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++) {
		const struct top_row *row = &rows->list.items[i];

		unsorted[i] = *row;
		order[i] = (struct op_sort_entry){
			~(by_total ? row->total : row->self).weight, i
		};
	}
	OP_TRY(op_sort(order, count));
	for (size_t i = 0; i < count; i++)
		rows->list.items[i] = unsorted[order[i].item];
	return NULL;
}

static struct op_error *keep_in_place(const struct top_rows *old,
				      struct top_rows *fresh, size_t *at)
{
	struct top_row row = old->list.items[*at];

	row.self = row.total = (struct op_tally){};
	OP_TRY(add_text(fresh, top_row_text(old, row.detail), &row.detail));
	OP_TRY(add_text(fresh, top_row_text(old, row.name), &row.name));
	OP_TRY(op_vector_reserve(&fresh->list, 1));
	*at = OP_MIN(*at, fresh->list.count);
	memmove(fresh->list.items + *at + 1, fresh->list.items + *at,
		(fresh->list.count++ - *at) * sizeof(row));
	fresh->list.items[*at] = row;
	return NULL;
}

static struct op_error *follow(const struct top_rows *old,
			       struct top_rows *fresh, size_t *at)
{
	const struct top_row *chosen = &old->list.items[*at];

	op_for_each (row, &fresh->list)
		if (row->key == chosen->key && row->kind == chosen->kind) {
			*at = row - fresh->list.items;
			return NULL;
		}
	if (chosen->target)
		return keep_in_place(old, fresh, at);
	*at = fresh->first;
	return NULL;
}

struct op_error *top_rows_replace(struct top_rows *rows, struct top_rows *fresh,
				  struct top_cursor *cursor)
{
	if (cursor->is_pinned && cursor->at < rows->list.count)
		OP_TRY(follow(rows, fresh, &cursor->at));
	else
		cursor->at = fresh->first;
	top_rows_clear(rows);
	*rows = *fresh;
	*fresh = (struct top_rows){};
	return NULL;
}

void top_cursor_move(struct top_cursor *cursor, const struct top_rows *rows,
		     long steps)
{
	long step = steps < 0 ? -1 : 1, count = (long)rows->list.count;

	cursor->is_pinned = true;
	for (long at = (long)cursor->at + step; steps && at >= 0 && at < count;
	     at += step)
		if (rows->list.items[at].kind != TOP_ROW_HEADING) {
			cursor->at = at;
			steps -= step;
		}
}

static uint64_t heat_of(const struct top_row *row)
{
	return OP_MAX(row->self.weight, row->total.weight);
}

/* Whether row @a comes before row @b, going from hot to cold. */
static bool is_hotter(const struct top_rows *rows, size_t a, size_t b)
{
	uint64_t left = heat_of(&rows->list.items[a]);
	uint64_t right = heat_of(&rows->list.items[b]);

	return left > right || (left == right && a < b);
}

size_t top_rows_hottest(const struct top_rows *rows)
{
	size_t best = 0;

	for (size_t i = 1; i < rows->list.count; i++)
		if (is_hotter(rows, i, best))
			best = i;
	return best;
}

void top_cursor_next_hot(struct top_cursor *cursor, const struct top_rows *rows)
{
	size_t count = rows->list.count, best = count;

	for (size_t i = 0; i < count && cursor->at < count; i++)
		if (heat_of(&rows->list.items[i]) &&
		    is_hotter(rows, cursor->at, i) &&
		    (best == count || is_hotter(rows, i, best)))
			best = i;
	cursor->at = best < count ? best : top_rows_hottest(rows);
	cursor->is_pinned = true;
}

void top_cursor_scroll(struct top_cursor *cursor, const struct top_rows *rows,
		       size_t height)
{
	size_t count = rows->list.count, margin = height / 4;

	if (cursor->at < cursor->top + margin)
		cursor->top = cursor->at - OP_MIN(cursor->at, margin);
	else if (cursor->at + margin >= cursor->top + height)
		cursor->top = cursor->at + margin + 1 - height;
	cursor->top = OP_MIN(cursor->top, count - OP_MIN(count, height));
}
