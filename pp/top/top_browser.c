#include "pp/top/top_browser.h"

#include "libop/query/op_filter.h"
#include "libop/query/op_health.h"
#include "libop/query/op_stack_filter.h"
#include "libutil/op_time.h"
#include "pp/top/top_lists.h"

enum {
	/* After an update, news waits for this many times its CPU time. */
	REST = 10
};

static void clear_page(struct top_page *page)
{
	top_rows_clear(&page->rows);
	top_code_clear(&page->code);
}

void top_browser_clear(struct top_browser *browser)
{
	op_for_each (page, &browser->pages)
		clear_page(page);
	op_vector_clear(&browser->pages);
	top_snapshot_clear(&browser->snapshot);
	op_drop_feed(&browser->feed);
}

/* Only the chosen row is needed to find the way back to it. */
static struct op_error *put_aside(struct top_page *page)
{
	op_auto(rows) struct top_rows kept = {};
	struct top_rows *rows = &page->rows;

	if (page->cursor.at >= rows->list.count)
		return NULL;
	const struct top_row *row = &rows->list.items[page->cursor.at];

	OP_TRY(top_rows_add(&kept, *row, top_row_text(rows, row->detail),
			    top_row_text(rows, row->name)));
	page->cursor.at = 0;
	return top_rows_replace(rows, &kept, &(struct top_cursor){});
}

struct op_error *top_browser_push(struct top_browser *browser,
				  const struct top_page *page)
{
	struct top_page *pages = browser->pages.items;

	if (browser->pages.count)
		OP_TRY(put_aside(top_shown(browser)));
	if (browser->pages.count == TOP_MAX_PAGES) {
		clear_page(&pages[1]);
		memmove(&pages[1], &pages[2],
			(--browser->pages.count - 1) * sizeof(*pages));
	}
	browser->needs_rows = true;
	return op_vector_push(&browser->pages, *page);
}

void top_browser_pop(struct top_browser *browser)
{
	if (browser->pages.count < 2)
		return;
	clear_page(top_shown(browser));
	browser->pages.count--;
	browser->needs_rows = true;
}

/* A pause must serve every page from the one snapshot. */
static uint32_t needed_dimensions(const struct top_browser *browser)
{
	const struct top_page *page = top_shown(browser);
	bool is_list = page->kind == TOP_PAGE_LIST;
	bool wants_all = browser->is_paused && browser->feed->is_growing;
	uint32_t needed = 0;

	for (enum top_axis axis = 0; axis < TOP_AXES; axis++)
		if (wants_all || page->scope.keys[axis] ||
		    (is_list && page->axis == axis))
			needed |= top_axis_dimensions(axis);
	if (wants_all || page->kind == TOP_PAGE_CALLS ||
	    page->kind == TOP_PAGE_CODE || (is_list && browser->totals))
		needed |= OP_DIMENSION_CALLERS;
	return needed;
}

static struct op_error *read_snapshot(struct top_browser *browser)
{
	top_snapshot_clear(&browser->snapshot);
	browser->needs_read = false;
	browser->needs_rows = true;
	struct op_error *err = browser->feed->read(
		browser->feed, &browser->request, &browser->snapshot);

	if (!err || err->kind == OP_ERROR_NOMEM || !browser->next_read)
		return err;
	/* The session may be back at the next look. */
	top_snapshot_clear(&browser->snapshot);
	op_notify_error(&browser->query->notifier, err);
	browser->feed->has_news = true;
	return NULL;
}

static struct op_error *update_snapshot(struct top_browser *browser)
{
	struct top_request *request = &browser->request;
	uint32_t keep = needed_dimensions(browser);
	bool reasons =
		browser->is_paused || top_shown(browser)->kind == TOP_PAGE_INFO;
	bool has_news = browser->feed->has_news && !browser->is_paused &&
			op_now(CLOCK_MONOTONIC) >= browser->next_read;

	if (!has_news && !browser->needs_read && !(keep & ~request->keep) &&
	    (request->reasons || !reasons))
		return NULL;
	request->keep = keep | (has_news ? 0 : request->keep);
	request->reasons = reasons;
	return read_snapshot(browser);
}

/* Returns the event to show, or OP_NONE if there is none yet. */
static uint32_t choose_event(struct top_browser *browser)
{
	const struct op_profile *profile = &browser->snapshot.selection.profile;
	struct top_summary *summary = &browser->summary;
	uint32_t chosen = OP_NONE;

	summary->events = 0;
	op_for_each (event, &profile->events)
		if (op_filter_event(&browser->query->spec, profile, event) &&
		    summary->events++ <= browser->event)
			chosen = event - profile->events.items;
	return chosen;
}

static void summarize(struct top_summary *summary, const struct top_view *view,
		      uint32_t event)
{
	const struct op_profile *profile = &view->selection.profile;

	summary->all = view->all;
	summary->unnamed = view->unnamed;
	summary->lost = summary->throttles = 0;
	if (event == OP_NONE)
		return;
	const struct op_event_info *info = &profile->events.items[event];
	struct op_account account = op_event_account(profile, info);

	snprintf(summary->event, sizeof(summary->event), "%s",
		 op_profile_text(profile, info->key.name));
	summary->lost = account.counters[OP_LOST_SAMPLES] +
			account.counters[OP_DROPPED_DAMAGED] +
			account.counters[OP_DROPPED_WRITE];
	summary->throttles = op_event_is_traced(profile, info) ?
				     0 :
				     account.counters[OP_THROTTLES];
	summary->has_stacks |= op_has_stacks(profile);
}

static struct op_error *fill_rows(struct top_browser *browser,
				  struct top_view *view, struct top_rows *rows)
{
	struct top_page *page = top_shown(browser);
	uint64_t function = page->scope.keys[TOP_FUNCTION];

	switch (page->kind) {
	case TOP_PAGE_LIST:
		return top_list(view, page->axis, browser->totals,
				browser->style, rows);
	case TOP_PAGE_CALLS:
		return top_list_calls(view, function, browser->style, rows);
	case TOP_PAGE_CODE:
		OP_TRY(top_code_count(&page->code, view, function,
				      browser->code_options));
		return top_code_rows(&page->code, browser->layout, rows);
	case TOP_PAGE_HELP:
		return top_help_rows(browser, rows);
	default:
		return top_info_rows(browser, rows);
	}
}

static struct op_error *update_rows(struct top_browser *browser)
{
	struct top_page *page = top_shown(browser);
	op_auto(view) struct top_view view = {};
	op_auto(rows) struct top_rows rows = { .filter = page->filter };
	uint32_t event = choose_event(browser);

	browser->needs_rows = false;
	OP_TRY(top_view_open(&view, &browser->snapshot.selection, event,
			     &page->scope));
	summarize(&browser->summary, &view, event);
	OP_TRY(fill_rows(browser, &view, &rows));
	return top_rows_replace(&page->rows, &rows, &page->cursor);
}

struct op_error *top_browser_update(struct top_browser *browser)
{
	int64_t used = op_now(CLOCK_PROCESS_CPUTIME_ID);

	OP_TRY(update_snapshot(browser));
	if (!browser->needs_rows)
		return NULL;
	OP_TRY(update_rows(browser));
	browser->next_read = op_now(CLOCK_MONOTONIC) +
			     REST * (op_now(CLOCK_PROCESS_CPUTIME_ID) - used);
	return NULL;
}
