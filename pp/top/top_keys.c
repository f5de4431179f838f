/* What each key does. */

#include "libutil/op_time.h"
#include "pp/top/top_browser.h"
#include "pp/top/top_terminal.h"

#define CONTROL(letter) ((letter)&0x1f)

enum {
	ESCAPE = 0x1b,
	DELETE = 0x7f,
	SHIFT_CELLS = 16,
	MAX_SHIFT = 32 << 10, /* the longest names */
};

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void start_afresh(struct top_browser *browser)
{
	top_shown(browser)->cursor = (struct top_cursor){};
	top_shown(browser)->detail_width = 0;
	browser->needs_rows = true;
}

/* False if @key is not for the filter, which stays as it is. */
static bool type(struct top_browser *browser, int key)
{
	char *filter = top_shown(browser)->filter;
	size_t length = strlen(filter);

	if (is_enter(key) || (key >= KEY_MIN && !is_backspace(key))) {
		browser->is_typing = false;
		return is_enter(key);
	}
	if (key == ESCAPE || key == CONTROL('u')) {
		browser->is_typing = key != ESCAPE;
		length = 0;
	} else if (is_backspace(key)) {
		while (length && (filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && length + 1 < TOP_TEXT_SIZE) {
		filter[length++] = (char)key;
	}
	filter[length] = 0;
	start_afresh(browser);
	return true;
}

static const struct top_row *chosen_row(const struct top_page *page)
{
	return page->cursor.at < page->rows.list.count ?
		       &page->rows.list.items[page->cursor.at] :
		       NULL;
}

static struct top_page page_within(const struct top_page *outer,
				   enum top_page_kind kind)
{
	struct top_page page = { kind, .scope = outer->scope };

	memcpy(page.scope_name, outer->scope_name, TOP_TEXT_SIZE);
	memcpy(page.function_name, outer->function_name, TOP_TEXT_SIZE);
	return page;
}

/* The function of the chosen row, or else that of the page. */
static struct op_error *open_function(struct top_browser *browser,
				      enum top_page_kind kind)
{
	struct top_page *shown = top_shown(browser);
	struct top_page page = page_within(shown, kind);
	const struct top_row *row = chosen_row(shown);

	if (shown->kind >= TOP_PAGE_HELP || shown->axis != TOP_FUNCTION)
		return NULL;
	if (row && row->target) {
		page.scope.keys[TOP_FUNCTION] = row->target;
		snprintf(page.function_name, TOP_TEXT_SIZE, "%s",
			 top_row_text(&shown->rows, row->name));
	} else if (shown->kind == TOP_PAGE_LIST || shown->kind == kind) {
		return NULL;
	}
	shown->cursor.is_pinned = true;
	return top_browser_push(browser, &page);
}

/* The functions of the chosen image, process or thread; a cgroup's processes.
 */
static struct op_error *open_group(struct top_browser *browser,
				   const struct top_row *row)
{
	struct top_page *shown = top_shown(browser);
	struct top_page page = page_within(shown, TOP_PAGE_LIST);
	const char *name = top_row_text(&shown->rows, row->name);
	const char *id = top_row_text(&shown->rows, row->detail);
	const char *gap =
		shown->axis == TOP_PROCESS ? strstr(name, "  ") : NULL;
	size_t used = strlen(page.scope_name);

	page.axis = shown->axis == TOP_CGROUP ? TOP_PROCESS : TOP_FUNCTION;
	page.scope.keys[shown->axis] = row->target;
	snprintf(page.scope_name + used, TOP_TEXT_SIZE - used, "%s%.*s%s%s",
		 used ? ", " : "", gap ? (int)(gap - name) : TOP_TEXT_SIZE,
		 name, *id ? " " : "", id);
	shown->cursor.is_pinned = true;
	return top_browser_push(browser, &page);
}

static struct op_error *open_row(struct top_browser *browser)
{
	const struct top_page *page = top_shown(browser);
	const struct top_row *row = chosen_row(page);

	if (!row)
		return NULL;
	if (page->axis != TOP_FUNCTION)
		return open_group(browser, row);
	return open_function(browser,
			     row->target && browser->summary.has_stacks ?
				     TOP_PAGE_CALLS :
				     TOP_PAGE_CODE);
}

static void go_back(struct top_browser *browser)
{
	char *filter = top_shown(browser)->filter;

	if (!*filter)
		top_browser_pop(browser);
	else
		*filter = 0;
	browser->needs_rows = true;
}

static void list_by(struct top_browser *browser, enum top_axis axis)
{
	while (top_shown(browser)->kind != TOP_PAGE_LIST)
		top_browser_pop(browser);
	top_shown(browser)->axis = axis;
	top_shown(browser)->filter[0] = 0;
	start_afresh(browser);
}

static struct op_error *toggle_prose(struct top_browser *browser,
				     enum top_page_kind kind)
{
	enum top_page_kind shown = top_shown(browser)->kind;

	if (shown >= TOP_PAGE_HELP)
		top_browser_pop(browser);
	return shown == kind ?
		       NULL :
		       top_browser_push(browser,
					&(struct top_page){ .kind = kind });
}

static void read_anew(struct top_browser *browser)
{
	browser->is_paused = false;
	browser->needs_read = true;
}

static void step_window(struct top_browser *browser, bool longer)
{
	static const int seconds[] = { 1, 2, 5, 10, 30, 60, 300, 900, 3600 };
	int64_t now = browser->request.window, next = now;

	for (size_t i = 0; i < OP_COUNT_OF(seconds); i++) {
		int64_t length = seconds[i] * OP_SECOND;

		if (longer ? length > now && next == now : length < now)
			next = length;
	}
	browser->request.window = next;
	browser->request.everything = false;
	read_anew(browser);
}

static bool change_time(struct top_browser *browser, int key)
{
	if (key == ' ' && browser->is_paused) {
		read_anew(browser);
	} else if (key == ' ') {
		browser->is_paused = true;
	} else if (key == 'w') {
		browser->request.everything ^= true;
		read_anew(browser);
	} else if (key == '+' || key == '=' || key == '-') {
		step_window(browser, key != '-');
	} else if (key == 'z' && browser->feed->is_growing) {
		browser->feed->reset(browser->feed);
		read_anew(browser);
	} else if (key == 'z') {
		browser->answer = "Not reset, since no more samples will come";
	} else {
		return false;
	}
	return true;
}

static long steps_of(const struct top_browser *browser, int key)
{
	long screen = (long)OP_MAX(browser->height, 2) - 1;

	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -screen;
	case KEY_NPAGE:
		return screen;
	case KEY_HOME:
	case 'g':
		return -INT32_MAX;
	case KEY_END:
	case 'G':
		return INT32_MAX;
	default:
		return 0;
	}
}

static bool navigate(struct top_browser *browser, int key)
{
	struct top_page *page = top_shown(browser);
	long steps = steps_of(browser, key);

	if (steps) {
		top_cursor_move(&page->cursor, &page->rows, steps);
		/* From the top of a list, it follows whatever is hottest. */
		page->cursor.is_pinned =
			steps != -INT32_MAX || page->kind != TOP_PAGE_LIST;
	} else if (key == 'n' || key == '\t') {
		top_cursor_next_hot(&page->cursor, &page->rows);
	} else if (key == '>') {
		page->shift = OP_MIN(page->shift + SHIFT_CELLS, MAX_SHIFT);
	} else if (key == '<') {
		page->shift -= OP_MIN(page->shift, SHIFT_CELLS);
	} else {
		return false;
	}
	return true;
}

static bool has_stacks(struct top_browser *browser)
{
	if (!browser->summary.has_stacks)
		browser->answer =
			"These samples have no call stacks; operf -g records them";
	return browser->summary.has_stacks;
}

static void change_display(struct top_browser *browser, int key)
{
	if (key >= '1' && key < '1' + TOP_AXES) {
		list_by(browser, key - '1');
	} else if (key == 't' && has_stacks(browser)) {
		browser->totals ^= true;
		browser->needs_rows = true;
	} else if (key == 's' && top_shown(browser)->kind == TOP_PAGE_CODE) {
		browser->layout = (browser->layout + 1) % TOP_CODE_LAYOUTS;
		start_afresh(browser);
	} else if (key == 'e' && browser->summary.events) {
		browser->event = (browser->event + 1) % browser->summary.events;
		browser->needs_rows = true;
	} else if (key == '/') {
		browser->is_typing = true;
	} else if (key == ESCAPE || key == KEY_LEFT || is_backspace(key)) {
		go_back(browser);
	} else if (key == CONTROL('l')) {
		clearok(curscr, true);
	}
}

static struct op_error *act(struct top_browser *browser, int key)
{
	if (is_enter(key) || key == KEY_RIGHT)
		return open_row(browser);
	if (key == 'a')
		return open_function(browser, TOP_PAGE_CODE);
	if (key == 'c' && has_stacks(browser))
		return open_function(browser, TOP_PAGE_CALLS);
	if (key == '?' || key == 'h' || key == KEY_F(1))
		return toggle_prose(browser, TOP_PAGE_HELP);
	if (key == 'i')
		return toggle_prose(browser, TOP_PAGE_INFO);
	if (key == 'q' && top_shown(browser)->kind >= TOP_PAGE_HELP)
		top_browser_pop(browser);
	else if (key == 'q')
		browser->is_done = true;
	else if (!navigate(browser, key) && !change_time(browser, key))
		change_display(browser, key);
	return NULL;
}

struct op_error *top_browser_key(struct top_browser *browser, int key)
{
	if (key == KEY_RESIZE) {
		browser->width = COLS;
		browser->needs_rows |=
			top_shown(browser)->kind >= TOP_PAGE_HELP;
		return NULL;
	}
	browser->answer = NULL;
	browser->notes->is_unread = false;
	if (browser->is_typing && type(browser, key))
		return NULL;
	/* A key that was typed ahead means the rows that it would have met. */
	if (browser->needs_rows || browser->needs_read)
		OP_TRY(top_browser_update(browser));
	return act(browser, key);
}
