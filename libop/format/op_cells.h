/* op_cells.h: the pieces of OProfile's text layouts that its tools share. */
#ifndef OP_CELLS_H
#define OP_CELLS_H
#include "libop/query/op_report.h"

#define OP_NUMBER_SIZE 24

/** @number in decimal, somewhere within @text. */
const char *op_decimal_text(uint64_t number, char text[OP_NUMBER_SIZE]);
/** @number in hex, with zeros up to @digits, somewhere within @text. */
const char *op_hex_text(uint64_t number, int digits, char text[OP_NUMBER_SIZE]);
/** @percent, brought within 0 to 100, in seven characters. */
const char *op_percent_text(double percent, char text[OP_NUMBER_SIZE]);

/** A line of left-aligned cells. Padding waits, so that the last has none. */
struct op_line {
	FILE *out;
	size_t padding;
};

void op_line_cell(struct op_line *line, const char *text, size_t width);
/** The same for @text that is short and known to be printable. */
void op_line_number(struct op_line *line, const char *text, size_t width);
/** Write the padding that waits. */
void op_line_pad(struct op_line *line);
/** Add @text to the last cell. */
void op_line_extend(struct op_line *line, const char *text);
void op_line_end(struct op_line *line);

/** The events between two samples; the mean if a frequency was asked for. */
uint64_t op_report_period(const struct op_report *report, uint32_t event);
/** The lines that name the CPU, the events and the columns. */
void op_write_header(FILE *out, const struct op_report *report);
/** The short name of @column, such as "cpu:0", within @size bytes. */
void op_column_label(const struct op_report *report,
		     const struct op_column *column, char *label, size_t size);
#endif
