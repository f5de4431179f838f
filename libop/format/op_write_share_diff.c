/* OProfile's differential profile. */
#include <math.h>

#include "libop/format/op_comparison_writers.h"
#include "libop/format/op_text_table.h"

enum {
	DIFF_WIDTH = 10
};

static const char *diff_text(const struct op_share_diff *diff,
			     const struct op_share_row *row, size_t column,
			     char text[OP_NUMBER_SIZE])
{
	double change = op_share_change(diff, row, column);

	if (row->rows[OP_NEW] == OP_NONE)
		return "---";
	if (row->rows[OP_OLD] == OP_NONE || isinf(change))
		return "+++";
	if (fabs(change) < 0.00005)
		return op_percent_text(0, text);
	snprintf(text, OP_NUMBER_SIZE, "%+.4f", change);
	return text;
}

/* Running totals are kept in the new side's table, as its shares sum to 100. */
static void write_row(struct op_text_table *tables,
		      const struct op_share_diff *diff,
		      const struct op_share_row *row)
{
	enum op_side side = op_share_side(row);
	struct op_text_table *table = &tables[side], *new = &tables[OP_NEW];
	const struct op_row *named =
		&table->report->rows.items[row->rows[side]];
	char text[OP_NUMBER_SIZE];

	op_put_vma(table, op_row_vma(table->report, named));
	for (size_t i = 0; i < table->columns; i++) {
		struct op_tally own = op_share_tallies(diff, row, side)[i];

		op_tally_add(&new->row_sums[i],
			     op_share_tallies(diff, row, OP_NEW)[i]);
		op_put_count(table, own, new->totals[i], new->row_sums[i],
			     side == OP_OLD ? "---" : NULL);
		op_line_number(&table->line, diff_text(diff, row, i, text),
			       DIFF_WIDTH);
	}
	op_put_names(table, named, 0);
	op_line_end(&table->line);
}

static void write_titles(struct op_text_table *table)
{
	op_put_vma_title(table);
	for (size_t i = 0; i < table->columns; i++) {
		op_put_count_titles(table);
		op_line_cell(&table->line, "diff %", DIFF_WIDTH);
	}
	op_put_name_titles(table);
}

struct op_error *op_write_share_diff(FILE *out,
				     const struct op_share_diff *diff,
				     struct op_text_layout layout)
{
	op_auto(text_table) struct op_text_table old = {}, new = {};
	struct op_text_layout silent = layout;

	silent.no_header = true;
	OP_TRY(op_text_table_start(&old, out, &diff->reports[OP_OLD], silent));
	OP_TRY(op_text_table_start(&new, out, &diff->reports[OP_NEW], layout));
	old.show_image = new.show_image |= old.show_image;
	old.show_application = new.show_application |= old.show_application;
	old.vma_digits = new.vma_digits =
		OP_MAX(old.vma_digits, new.vma_digits);
	struct op_text_table tables[OP_SIDES] = { old, new };

	if (!layout.no_header)
		write_titles(&tables[OP_NEW]);
	op_for_each (row, &diff->rows)
		write_row(tables, diff, row);
	return NULL;
}
