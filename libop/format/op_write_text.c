#include <inttypes.h>

#include "libop/format/op_cells.h"
#include "libop/format/op_writers.h"

enum {
	LABEL_WIDTH = 17,
	VMA_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	SUM_WIDTH = 14,
	PERCENT_WIDTH = 9,
	SUM_PERCENT_WIDTH = 11,
	NAME_WIDTH = 25,
};

struct table {
	struct op_line line;
	const struct op_report *report;
	struct op_text_layout layout;
	size_t columns;
	int vma_digits;
	bool show_image, show_application;
	/* Running totals, one a column, of the rows and of one row's children.
	 */
	struct op_tally *row_sums, *child_sums;
};

/* The whole of which a row, or a child of @parent, is a share. */
static struct op_tally whole_of(const struct table *table,
				const struct op_row *parent, size_t column)
{
	return parent ? op_child_total(table->report, parent, column) :
			table->report->columns.list.items[column].total;
}

static void repeat_line(const struct table *table, const char *indent,
			const char *text)
{
	fputs(indent, table->line.out);
	for (size_t i = 0; i < table->columns; i++)
		fputs(text, table->line.out);
	putc('\n', table->line.out);
}

static void write_image_titles(const struct table *table, const char *indent)
{
	FILE *out = table->line.out;

	if (table->layout.no_header)
		return;
	fputs(indent, out);
	op_for_each (column, &table->report->columns.list) {
		char label[LABEL_WIDTH + 1];

		op_column_label(table->report, column, label, sizeof(label));
		fprintf(out, "%*s", (int)(LABEL_WIDTH - strlen(label)), "");
		op_write_printable(out, label);
		putc('|', out);
	}
	putc('\n', out);
	repeat_line(table, indent, "  samples|      %|");
	repeat_line(table, indent, "------------------");
}

static void write_image_row(const struct table *table,
			    const struct op_row *parent,
			    const struct op_tally *tallies, uint32_t image)
{
	FILE *out = table->line.out;
	char text[OP_NUMBER_SIZE];

	if (parent)
		putc('\t', out);
	for (size_t i = 0; i < table->columns; i++)
		fprintf(out, "%9" PRIu64 " %s ", tallies[i].samples,
			op_percent_text(op_percent(tallies[i],
						   whole_of(table, parent, i)),
					text));
	op_write_printable(out, op_image_label(&table->report->labels, image));
	putc('\n', out);
}

static void write_dependents(const struct table *table,
			     const struct op_row *row)
{
	const struct op_report *report = table->report;
	const struct op_child *first =
		&report->children.items[row->first_child];

	if (row->child_count == 1 && first->key.image == row->key.application)
		return;
	write_image_titles(table, "\t");
	for (const struct op_child *child = first;
	     child < first + row->child_count; child++)
		if (op_child_is_shown(report, row, child))
			write_image_row(table, row,
					op_row_tallies(report, child),
					child->key.image);
}

static void write_images(const struct table *table)
{
	write_image_titles(table, "");
	op_for_each (row, &table->report->rows) {
		write_image_row(table, NULL, op_row_tallies(table->report, row),
				row->key.application);
		write_dependents(table, row);
	}
}

static void write_names(struct table *table, const char *image,
			const char *application, const char *symbol)
{
	if (table->show_image)
		op_line_cell(&table->line, image, NAME_WIDTH);
	if (table->show_application)
		op_line_cell(&table->line, application, NAME_WIDTH);
	op_line_cell(&table->line, symbol, 0);
	op_line_end(&table->line);
}

static void write_count_titles(struct table *table)
{
	op_line_cell(&table->line, "samples", SAMPLES_WIDTH);
	if (table->layout.accumulated)
		op_line_cell(&table->line, "cum. samples", SUM_WIDTH);
	op_line_cell(&table->line, "%", PERCENT_WIDTH);
	if (table->layout.accumulated)
		op_line_cell(&table->line, "cum. %", SUM_PERCENT_WIDTH);
}

static void write_count(struct table *table, struct op_tally own,
			struct op_tally sum, struct op_tally whole)
{
	struct op_line *line = &table->line;
	char text[OP_NUMBER_SIZE];

	op_line_cell(line, op_decimal_text(own.samples, text), SAMPLES_WIDTH);
	if (table->layout.accumulated)
		op_line_cell(line, op_decimal_text(sum.samples, text),
			     SUM_WIDTH);
	op_line_cell(line, op_percent_text(op_percent(own, whole), text),
		     PERCENT_WIDTH);
	if (table->layout.accumulated)
		op_line_cell(line,
			     op_percent_text(op_percent(sum, whole), text),
			     SUM_PERCENT_WIDTH);
}

static void write_symbol_titles(struct table *table)
{
	if (table->layout.show_address)
		op_line_cell(&table->line, "vma", VMA_WIDTH);
	for (size_t i = 0; i < table->columns; i++)
		write_count_titles(table);
	write_names(table, "image name", "app name", "symbol name");
}

static void write_counts(struct table *table, const struct op_row *parent,
			 uint64_t vma, const struct op_tally *tallies)
{
	struct op_tally *sums = parent ? table->child_sums : table->row_sums;
	char text[OP_NUMBER_SIZE];

	if (table->layout.show_address)
		op_line_cell(&table->line,
			     op_hex_text(vma, table->vma_digits, text),
			     VMA_WIDTH);
	for (size_t i = 0; i < table->columns; i++) {
		op_tally_add(&sums[i], tallies[i]);
		write_count(table, tallies[i], sums[i],
			    whole_of(table, parent, i));
	}
}

static void write_details(struct table *table, const struct op_row *row)
{
	const struct op_report *report = table->report;

	if (!report->options->global_percent)
		memset(table->child_sums, 0,
		       table->columns * sizeof(struct op_tally));
	for (uint32_t i = 0; i < row->child_count; i++) {
		const struct op_child *child =
			&report->children.items[row->first_child + i];

		table->line.padding = 2;
		write_counts(table, row,
			     op_report_vma(report, child->key.image,
					   child->key.address),
			     op_row_tallies(report, child));
		op_line_end(&table->line);
	}
}

static void choose_columns(struct table *table)
{
	const struct op_report *report = table->report;
	uint64_t address_bits = 0;

	table->show_application = report->several_applications;
	op_for_each (row, &report->rows) {
		table->show_image |=
			row->key.place.image != row->key.application;
		address_bits |= op_row_vma(report, row);
		if (row->child_count)
			address_bits |= op_report_vma(
				report, row->key.place.image,
				report->children.items[row->first_child]
					.key.address);
	}
	table->vma_digits = address_bits > UINT32_MAX ? 16 : 8;
}

static void write_symbols(struct table *table)
{
	const struct op_report *report = table->report;

	choose_columns(table);
	if (!table->layout.no_header)
		write_symbol_titles(table);
	op_for_each (row, &report->rows) {
		write_counts(table, NULL, op_row_vma(report, row),
			     op_row_tallies(report, row));
		write_names(
			table,
			op_image_label(&report->labels, row->key.place.image),
			op_image_label(&report->labels, row->key.application),
			row->symbol);
		write_details(table, row);
	}
}

struct op_error *op_write_text(FILE *out, const struct op_report *report,
			       struct op_text_layout layout)
{
	size_t columns = report->columns.list.count;
	op_auto(free) struct op_tally *sums =
		calloc(2 * columns, sizeof(*sums));

	if (!sums)
		return op_error_nomem();
	struct table table = {
		.line.out = out,
		.report = report,
		.layout = layout,
		.columns = columns,
		.row_sums = sums,
		.child_sums = sums + columns,
	};

	if (!layout.no_header)
		op_write_header(out, report);
	if (report->options->level == OP_REPORT_IMAGES)
		write_images(&table);
	else
		write_symbols(&table);
	return NULL;
}
