#include "libop/format/op_annotation_page.h"

#include <inttypes.h>

#include "libop/format/op_cells.h"
#include "libop/query/op_coverage_notes.h"

#define STYLE_PLAIN "\033[m"
#define STYLE_HOT "\033[1;31m"
#define STYLE_WARM "\033[32m"
#define NO_COUNT "              "

static const double hot_percent = 5, warm_percent = 0.5;

void op_page_style(const struct op_page *page, const char *style)
{
	if (page->colour)
		fputs_unlocked(style ?: STYLE_PLAIN, page->out);
}

static bool is_plain(char character)
{
	return (character >= ' ' && character <= '~') || character == '\t';
}

void op_page_text(const struct op_page *page, const char *text, size_t length)
{
	for (const char *end = text + length; text < end;) {
		const char *start = text;
		char character[5] = "";

		while (text < end && is_plain(*text))
			text++;
		fwrite_unlocked(start, 1, text - start, page->out);
		if (text == end)
			break;
		size_t size = op_utf8_length(text) ?: 1;

		memcpy(character, text, size);
		op_write_printable(page->out, character);
		text += size;
	}
}

void op_page_comment(const struct op_page *page, const char *before,
		     const char *text)
{
	fprintf(page->out, " * %s", before);
	op_write_printable(page->out, text);
	putc('\n', page->out);
}

void op_page_problem(const struct op_page *page, const struct op_error *problem)
{
	op_page_comment(page, "Missing: ", problem->message);
	if (problem->hint)
		op_page_comment(page, "Cure: ", problem->hint);
}

static struct op_error *comment_on_time(const struct op_page *page)
{
	const struct op_coverage *coverage = &page->report->selection->coverage;
	op_auto(texts) struct op_texts lines = {};

	if (coverage->timed)
		OP_TRY(op_coverage_notes(coverage, &lines));
	op_for_each (line, &lines)
		op_page_comment(page, "", *line);
	return NULL;
}

struct op_error *op_page_open_comment(const struct op_page *page)
{
	op_auto(free) char *header = NULL;
	size_t size;
	FILE *lines = open_memstream(&header, &size);

	if (!lines)
		return op_error_nomem();
	op_write_header(lines, page->report);
	if (fclose(lines))
		return op_error_nomem();
	fputs("/* \n * Command line: ", page->out);
	for (const char *const *word = page->command; *word; word++) {
		op_write_printable(page->out, *word);
		putc(' ', page->out);
	}
	fputs("\n * " OP_ANNOTATION_MARK, page->out);
	op_page_comment(page, "", page->mode);
	op_page_comment(page, "", "");
	OP_TRY(comment_on_time(page));
	for (char *rest = header, *line; *(line = strsep(&rest, "\n"));)
		op_page_comment(page, "", line);
	return NULL;
}

void op_page_counts(const struct op_page *page, const struct op_tally *tallies)
{
	const struct op_columns *columns = &page->report->columns;
	char text[OP_NUMBER_SIZE];

	for (size_t i = 0; i < columns->list.count; i++) {
		if (i)
			fputs_unlocked("  ", page->out);
		if (!tallies) {
			fputs_unlocked(NO_COUNT, page->out);
			continue;
		}
		fprintf(page->out, "%6" PRIu64 " %s", tallies[i].samples,
			op_percent_text(
				op_percent(tallies[i],
					   columns->list.items[i].total),
				text));
	}
}

static const char *heat(const struct op_page *page,
			const struct op_tally *tallies,
			const struct op_tally *whole)
{
	double most = 0;

	for (size_t i = 0; i < page->report->columns.list.count; i++)
		most = OP_MAX(most, op_percent(tallies[i], whole[i]));
	return most >= hot_percent  ? STYLE_HOT :
	       most >= warm_percent ? STYLE_WARM :
				      NULL;
}

void op_page_prefix(const struct op_page *page, const struct op_tally *tallies,
		    const struct op_tally *whole)
{
	const char *style =
		tallies && page->colour ? heat(page, tallies, whole) : NULL;

	if (style)
		op_page_style(page, style);
	op_page_counts(page, tallies);
	if (style)
		op_page_style(page, NULL);
	fputs_unlocked(" :", page->out);
}

void op_page_function_total(const struct op_page *page,
			    const struct op_row *row)
{
	op_page_style(page, OP_STYLE_HEADING);
	fputs(" /* ", page->out);
	op_write_printable(page->out, row->symbol);
	fputs(" total: ", page->out);
	op_page_counts(page, op_row_tallies(page->report, row));
	fputs(" */", page->out);
	op_page_style(page, NULL);
}
