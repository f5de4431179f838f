/* op_annotation_page.h: the pieces of which opannotate's outputs are made. */
#ifndef OP_ANNOTATION_PAGE_H
#define OP_ANNOTATION_PAGE_H
#include "libop/query/op_report.h"

/** A line of the opening comment, by which our own files are known. */
#define OP_ANNOTATION_MARK "\n * Interpretation of command line:\n"

#define OP_STYLE_HEADING "\033[1m"
#define OP_STYLE_SOURCE "\033[34m"
#define OP_STYLE_TARGET "\033[36m"

/** Errors of the stream are left for the caller to check. */
struct op_page {
	FILE *out;
	const struct op_report *report;
	bool colour;
	const char *const *command; /* ends with NULL */
	const char *mode; /* what is shown, in words */
};

/** Switch to @style, or with NULL back to plain text, if there is colour. */
void op_page_style(const struct op_page *page, const char *style);
/** As op_write_printable(), but tabs stay. Writes the first @length bytes. */
void op_page_text(const struct op_page *page, const char *text, size_t length);
/** A line within a comment: @before as it is, then @text made printable. */
void op_page_comment(const struct op_page *page, const char *before,
		     const char *text);
/** The cause and the cure of @problem, as lines within a comment. */
void op_page_problem(const struct op_page *page,
		     const struct op_error *problem);
/** The opening comment, without its end. Fails only with OP_ERROR_NOMEM. */
struct op_error *op_page_open_comment(const struct op_page *page);

/** Each column's count, and its percentage of all samples. */
void op_page_counts(const struct op_page *page, const struct op_tally *tallies);
/**
 * What every line starts with. @tallies is NULL for a line without samples, and
 * else is coloured by its share of @whole.
 */
void op_page_prefix(const struct op_page *page, const struct op_tally *tallies,
		    const struct op_tally *whole);
/** What follows the line that opens the function of @row. */
void op_page_function_total(const struct op_page *page,
			    const struct op_row *row);
#endif
