/* The screen: two lines of header, the titles, the rows, and a line of hints.
 */
#include <inttypes.h>

#include "libutil/op_time.h"
#include "pp/top/top_browser.h"
#include "pp/top/top_cells.h"
#include "pp/top/top_terminal.h"

enum {
	SHARE_WIDTH = 8,
	SAMPLES_WIDTH = 9,
	/* Narrower screens do without the column. */
	SAMPLES_FROM = 72,
	DETAIL_FROM = 44,
	TOTAL_FROM = 30,
	/* Lower ones show only rows. */
	FRAME_FROM = 6,
	HEADER_LINES = 3,
	LINE_SIZE = 4 * TOP_TEXT_SIZE,
	FIELD_SIZE = 48,
};

static const double hot_percent = 5, warm_percent = 0.5;

/* The width of each column; 0 if it is left out. */
struct columns {
	int self, total, samples, detail;
};

static struct top_cells cells;

/* Fill @width cells from (@y, *@x), as far as the screen goes, and move *@x. */
static void put(int y, int *x, int width, size_t shift, const char *text)
{
	width = OP_MIN(width, COLS - *x);
	if (width <= 0)
		return;
	top_cells_fill(&cells, text, shift, width);
	mvhline(y, *x, ' ' | getattrs(stdscr), width);
	addnwstr(cells.text, (int)cells.length);
	*x += width;
}

static void put_line(int y, attr_t style, const char *text)
{
	attrset(style);
	put(y, &(int){ 0 }, COLS, 0, text);
}

static void put_number(int y, int *x, int width, const char *text)
{
	char field[FIELD_SIZE];

	snprintf(field, sizeof(field), "%*.20s ", width - 1, text);
	put(y, x, width, 0, field);
}

static attr_t heat_of(double percent)
{
	if (percent < warm_percent)
		return A_NORMAL;
	return COLOR_PAIR(percent < hot_percent ? TOP_WARM : TOP_HOT);
}

static void put_share(int y, int *x, int width, struct op_tally part,
		      struct op_tally whole, attr_t style)
{
	double percent = op_percent(part, whole);
	char text[FIELD_SIZE] = "";

	if (part.samples)
		snprintf(text, sizeof(text), "%.2f%%", percent);
	attrset(style ?: heat_of(percent));
	put_number(y, x, width, text);
}

/* Up to eight digits as they are, and then in thousands or millions. */
static const char *count_text(uint64_t count, char text[FIELD_SIZE])
{
	const char *unit = " kMGTP";

	for (; count >= (*unit == ' ' ? 100000000 : 10000000); unit++)
		count /= 1000;
	snprintf(text, FIELD_SIZE, "%" PRIu64 "%.*s", count, *unit != ' ',
		 unit);
	return text;
}

static void draw_row(int y, const struct top_page *page,
		     const struct top_row *row, struct columns columns)
{
	const struct top_rows *rows = &page->rows;
	bool is_chosen = row == &rows->list.items[page->cursor.at];
	attr_t style = is_chosen ? A_REVERSE : A_NORMAL;
	char samples[FIELD_SIZE] = "";
	int x = 0;

	if (row->kind >= TOP_ROW_HEADING) {
		put_line(y, row->kind == TOP_ROW_HEADING ? A_BOLD : style,
			 top_row_text(rows, row->name));
		return;
	}
	put_share(y, &x, columns.total, row->total, rows->whole, style);
	put_share(y, &x, columns.self, row->self, rows->whole, style);
	if (row->self.samples)
		count_text(row->self.samples, samples);
	attrset(style				    ?:
			row->kind == TOP_ROW_SOURCE ? COLOR_PAIR(TOP_QUIET) :
						      A_NORMAL);
	put_number(y, &x, columns.samples, samples);
	put(y, &x, 1, 0, "");
	put(y, &x, columns.detail, 0, top_row_text(rows, row->detail));
	put(y, &x, columns.detail ? 2 : 0, 0, "");
	put(y, &x, COLS, page->shift, top_row_text(rows, row->name));
}

static void draw_titles(int y, const struct top_titles *titles,
			struct columns columns)
{
	int x = 0;

	if (!titles->name)
		return;
	attrset(A_BOLD | A_UNDERLINE);
	put_number(y, &x, columns.total, titles->total ?: "");
	put_number(y, &x, columns.self, titles->self);
	put_number(y, &x, columns.samples, "Samples");
	put(y, &x, 1, 0, "");
	put(y, &x, columns.detail, 0, titles->detail ?: "");
	put(y, &x, columns.detail ? 2 : 0, 0, "");
	put(y, &x, COLS, 0, titles->name);
}

/* It only grows, so that names stay put while rows come and go. */
static int detail_width(struct top_page *page, size_t height)
{
	const struct top_rows *rows = &page->rows;
	size_t end = OP_MIN(page->cursor.top + height, rows->list.count);

	page->detail_width =
		OP_MAX(page->detail_width, strlen(rows->titles.detail));
	for (size_t i = page->cursor.top; i < end; i++) {
		top_cells_fill(&cells,
			       top_row_text(rows, rows->list.items[i].detail),
			       0, COLS);
		page->detail_width = OP_MAX(page->detail_width, cells.width);
	}
	return OP_MIN((int)page->detail_width, COLS / 5 + 2);
}

static struct columns choose_columns(struct top_page *page, size_t height)
{
	const struct top_rows *rows = &page->rows;
	struct columns columns = {
		.self = SHARE_WIDTH,
		.total = rows->titles.total && COLS >= TOTAL_FROM ?
				 SHARE_WIDTH :
				 0,
		.samples = COLS >= SAMPLES_FROM ? SAMPLES_WIDTH : 0,
	};

	if (rows->titles.detail && COLS >= DETAIL_FROM)
		columns.detail = detail_width(page, height);
	return columns;
}

static struct op_short_text rounded_text(int64_t nanoseconds)
{
	int64_t unit = nanoseconds < OP_SECOND ? OP_MILLISECOND : OP_SECOND;

	return op_duration_text(op_time_floor(nanoseconds + unit / 2, unit));
}

/* What matters most comes first, since a narrow screen cuts the rest. */
static void draw_summary(const struct top_browser *browser)
{
	const struct top_summary *summary = &browser->summary;
	int64_t length = browser->snapshot.length;
	double seconds = (double)length / OP_SECOND;
	char line[LINE_SIZE], all[FIELD_SIZE], lost[FIELD_SIZE];

	snprintf(line, sizeof(line),
		 "%s  %.0f/s  lost %s%s  unnamed %.1f%%  %s samples  %s",
		 browser->is_paused ? "PAUSED" : browser->feed->state,
		 length > 0 ? (double)summary->all.samples / seconds : 0,
		 count_text(summary->lost, lost),
		 summary->throttles ? ", throttled" : "",
		 op_percent(summary->unnamed, summary->all),
		 count_text(summary->all.samples, all), summary->event);
	put_line(0, A_BOLD, line);
}

static void write_subject(FILE *out, const struct top_browser *browser)
{
	static const char *const axes[TOP_AXES] = { "Functions", "Images",
						    "Processes", "Threads",
						    "Cgroups" };
	static const char *const kinds[] = { [TOP_PAGE_CALLS] = "Calls",
					     [TOP_PAGE_CODE] = "Code",
					     [TOP_PAGE_HELP] = "Keys",
					     [TOP_PAGE_INFO] = "Information" };
	const struct top_page *page = top_shown(browser);
	bool is_list = page->kind == TOP_PAGE_LIST;

	fputs(is_list ? axes[page->axis] : kinds[page->kind], out);
	if (page->kind >= TOP_PAGE_HELP)
		return;
	if (!is_list || *page->scope_name)
		fprintf(out, " (%.2f%% of all)",
			op_percent(page->rows.whole, browser->summary.all));
	if (!is_list)
		fprintf(out, " of %s", page->function_name);
	if (*page->scope_name)
		fprintf(out, " in %s", page->scope_name);
	if (*page->filter)
		fprintf(out, " with \"%s\"", page->filter);
}

static void draw_subject(const struct top_browser *browser)
{
	const struct op_coverage *coverage =
		&browser->snapshot.selection.coverage;
	struct op_short_text length = rounded_text(browser->snapshot.length);
	struct op_short_text window = rounded_text(browser->request.window);
	char line[LINE_SIZE] = "";
	FILE *out = fmemopen(line, sizeof(line) - 1, "w");

	if (!out)
		return;
	if (browser->request.everything)
		fprintf(out, "All %s: ", length.text);
	else if (browser->summary.all.samples &&
		 strcmp(length.text, window.text) != 0)
		fprintf(out, "Last %s (has %s): ", window.text, length.text);
	else
		fprintf(out, "Last %s: ", window.text);
	write_subject(out, browser);
	if (op_period_length(coverage->covered))
		fprintf(out, ", %s", op_period_text(coverage->covered).text);
	if (coverage->holes.count)
		fputs(", with gaps (i)", out);
	fclose(out);
	put_line(1, A_NORMAL, line);
}

static const char *hints_of(const struct top_page *page)
{
	switch (page->kind) {
	case TOP_PAGE_LIST:
		return "? help  q quit  Enter open  a code  / filter  1-5 list by  Space pause  w all";
	case TOP_PAGE_CALLS:
		return "? help  Esc back  Enter follow  a code  / filter  Space pause";
	case TOP_PAGE_CODE:
		return "? help  Esc back  s source/assembly  n next hottest  c callers  Space pause";
	default:
		return "Esc back";
	}
}

static void draw_footer(const struct top_browser *browser)
{
	const struct op_texts *notes = &browser->notes->texts;
	char line[LINE_SIZE];

	if (browser->is_typing)
		snprintf(line, sizeof(line), "/%s_",
			 top_shown(browser)->filter);
	else if (browser->answer)
		snprintf(line, sizeof(line), "%s", browser->answer);
	else if (browser->notes->is_unread)
		snprintf(line, sizeof(line), "(i) %s",
			 notes->items[notes->count - 1]);
	else
		snprintf(line, sizeof(line), "%s",
			 hints_of(top_shown(browser)));
	put_line(LINES - 1, COLOR_PAIR(TOP_QUIET), line);
}

void top_draw_status(const char *text)
{
	put_line(LINES - 1, COLOR_PAIR(TOP_QUIET), text);
	refresh();
}

static const char *why_empty(const struct top_browser *browser)
{
	if (*top_shown(browser)->filter)
		return "No row holds that text; Esc clears the filter";
	if (!browser->summary.event[0] && browser->feed->is_growing)
		return "No samples yet";
	if (!browser->request.everything)
		return "No samples in this window; w shows everything";
	return "No samples";
}

void top_browser_draw(struct top_browser *browser)
{
	struct top_page *page = top_shown(browser);
	const struct top_rows *rows = &page->rows;
	int first = LINES < FRAME_FROM ? 0 : HEADER_LINES;

	erase();
	browser->height = first ? LINES - first - 1 : LINES;
	top_cursor_scroll(&page->cursor, rows, browser->height);
	struct columns columns = choose_columns(page, browser->height);

	for (size_t i = 0;
	     i < browser->height && page->cursor.top + i < rows->list.count;
	     i++)
		draw_row(first + (int)i, page,
			 &rows->list.items[page->cursor.top + i], columns);
	if (!rows->list.count)
		put_line(first, A_NORMAL, why_empty(browser));
	if (first) {
		draw_summary(browser);
		draw_subject(browser);
		draw_titles(first - 1, &rows->titles, columns);
	}
	if (first || browser->is_typing)
		draw_footer(browser);
	refresh();
}
