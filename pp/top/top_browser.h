/* top_browser.h: the pages that the user has opened, and what they show. */
#ifndef TOP_BROWSER_H
#define TOP_BROWSER_H
#include "pp/top/top_code.h"
#include "pp/top/top_feed.h"
#include "pp/top/top_notes.h"

enum top_page_kind {
	TOP_PAGE_LIST,
	TOP_PAGE_CALLS,
	TOP_PAGE_CODE,
	TOP_PAGE_HELP,
	TOP_PAGE_INFO,
};

enum {
	TOP_MAX_PAGES = 64, /* then the one after the first is closed */
	TOP_TEXT_SIZE = 256,
};

struct top_page {
	enum top_page_kind kind;
	enum top_axis axis; /* of a list */
	struct top_scope scope;
	char scope_name[TOP_TEXT_SIZE], function_name[TOP_TEXT_SIZE];
	char filter[TOP_TEXT_SIZE];
	struct top_rows rows;
	struct top_cursor cursor;
	size_t shift; /* cells that names are scrolled to the left */
	size_t detail_width; /* the most so far */
	struct top_code code;
};

/** Figures about the shown event, whatever the page. */
struct top_summary {
	char event[TOP_TEXT_SIZE];
	uint32_t events; /* that can be chosen */
	struct op_tally all, unnamed;
	uint64_t lost; /* or dropped */
	uint64_t throttles;
	bool has_stacks;
};

/** Set what comes before the snapshot, and zero the rest. */
struct top_browser {
	struct top_feed *feed; /* which it closes */
	const struct op_query *query;
	struct top_notes *notes;
	const struct top_code_options *code_options;
	struct op_label_style style;
	struct top_request request; /* its window and everything */

	struct top_snapshot snapshot;
	struct top_summary summary;
	OP_VECTOR(struct top_page) pages; /* the last is shown */
	int64_t next_read; /* before which news must wait */
	uint32_t event; /* counts those that can be chosen */
	enum top_code_layout layout;
	size_t height, width; /* of the rows on the screen */
	const char *answer; /* to the last key, or NULL */
	bool totals, is_paused, is_typing, is_done;
	bool needs_read, needs_rows;
};

void top_browser_clear(struct top_browser *browser);
#define op_drop_browser top_browser_clear

static inline struct top_page *top_shown(const struct top_browser *browser)
{
	return &browser->pages.items[browser->pages.count - 1];
}

/** Show @page, whose rows and code are empty. */
struct op_error *top_browser_push(struct top_browser *browser,
				  const struct top_page *page);
/** Go back, unless this is the first page. */
void top_browser_pop(struct top_browser *browser);
/** Bring the snapshot, the summary and the shown rows up to date. */
struct op_error *top_browser_update(struct top_browser *browser);
/** Act on a result of getch(). */
struct op_error *top_browser_key(struct top_browser *browser, int key);
/** Put it on the screen of curses. */
void top_browser_draw(struct top_browser *browser);
/** Change only the last line of the screen. */
void top_draw_status(const char *text);

/* The pages of prose. */
struct op_error *top_help_rows(const struct top_browser *browser,
			       struct top_rows *rows);
struct op_error *top_info_rows(const struct top_browser *browser,
			       struct top_rows *rows);
#endif
