/* Flat reports in OProfile's layouts. */
#include <inttypes.h>

#include "libop/format/op_text_table.h"
#include "libop/query/op_elapsed.h"

enum {
	LABEL_WIDTH = 17
};

/* The whole of which a row, or a child of @parent, is a share. */
static struct op_tally whole_of(const struct op_text_table *table,
				const struct op_row *parent, size_t column)
{
	return parent ? op_child_total(table->report, parent, column) :
			table->report->columns.list.items[column].total;
}

static void repeat_line(const struct op_text_table *table, const char *indent,
			const char *text)
{
	fputs(indent, table->line.out);
	for (size_t i = 0; i < table->columns; i++)
		fputs(text, table->line.out);
	putc('\n', table->line.out);
}

static void write_image_titles(const struct op_text_table *table,
			       const char *indent)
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
	repeat_line(table, indent,
		    op_is_elapsed(table->report->profile) ?
			    "    usecs|      %|" :
			    "  samples|      %|");
	repeat_line(table, indent, "------------------");
}

static void write_image_row(const struct op_text_table *table,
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

static void write_dependents(const struct op_text_table *table,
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

static void write_images(const struct op_text_table *table)
{
	write_image_titles(table, "");
	op_for_each (row, &table->report->rows) {
		write_image_row(table, NULL, op_row_tallies(table->report, row),
				row->key.application);
		write_dependents(table, row);
	}
}

static void write_details(struct op_text_table *table, const struct op_row *row)
{
	const struct op_report *report = table->report;

	memcpy(table->nested_totals, op_row_tallies(report, row),
	       table->columns * sizeof(struct op_tally));
	op_start_nested(table);
	for (uint32_t i = 0; i < row->child_count; i++) {
		const struct op_child *child =
			&report->children.items[row->first_child + i];

		table->line.padding = 2;
		op_put_vma(table, op_report_vma(report, child->key.image,
						child->key.address));
		op_put_nested_counts(table, op_row_tallies(report, child));
		op_put_source(table, child->tallies);
		op_line_end(&table->line);
	}
}

static void write_symbols(struct op_text_table *table)
{
	if (!table->layout.no_header)
		op_put_titles(table);
	op_for_each (row, &table->report->rows) {
		op_put_vma(table, op_row_vma(table->report, row));
		op_put_row_counts(table, row);
		op_put_names(table, row, 0);
		op_line_end(&table->line);
		if (row->child_count)
			write_details(table, row);
	}
}

struct op_error *op_write_text(FILE *out, const struct op_report *report,
			       struct op_text_layout layout)
{
	op_auto(text_table) struct op_text_table table = {};

	OP_TRY(op_text_table_start(&table, out, report, layout));
	if (report->options->level == OP_REPORT_IMAGES)
		write_images(&table);
	else
		write_symbols(&table);
	return NULL;
}
