/* op_text_table.h: the columns that all text reports of functions share. */
#ifndef OP_TEXT_TABLE_H
#define OP_TEXT_TABLE_H
#include "libop/format/op_cells.h"
#include "libop/format/op_writers.h"

enum {
	OP_PERCENT_WIDTH = 9,
};

struct op_text_table {
	struct op_line line;
	const struct op_report *report;
	struct op_text_layout layout;
	size_t columns;
	int vma_digits;
	bool show_image, show_application;
	size_t samples_width, source_width, image_width, application_width;
	/* One a column each: the totals, and the running totals of rows. */
	struct op_tally *totals, *row_sums;
	/* Likewise for the nested rows that are being written. */
	struct op_tally *nested_totals, *nested_sums;
	/* See op_text_table_keep_names(): two starts a row, and the end. */
	char *names;
	size_t names_size, *name_starts;
};

/** Choose the columns and write the header. The caller clears @table. */
struct op_error *op_text_table_start(struct op_text_table *table, FILE *out,
				     const struct op_report *report,
				     struct op_text_layout layout);
void op_text_table_clear(struct op_text_table *table);
#define op_drop_text_table op_text_table_clear
/** Widen the cells before the symbol, so that none shifts it. */
void op_text_table_align(struct op_text_table *table);
/** Lay each row's names out once, for reports that repeat them. */
struct op_error *op_text_table_keep_names(struct op_text_table *table);

/** The whole line of titles; and its parts, in order. */
void op_put_titles(struct op_text_table *table);
void op_put_vma_title(struct op_text_table *table);
void op_put_count_titles(struct op_text_table *table);
void op_put_name_titles(struct op_text_table *table);

/* The cells of a line, in order. The caller ends it. */
void op_put_vma(struct op_text_table *table, uint64_t vma);
/** One column's. Unless NULL, @mark stands in place of the share of @own. */
void op_put_count(struct op_text_table *table, struct op_tally own,
		  struct op_tally whole, struct op_tally sum, const char *mark);
void op_put_row_counts(struct op_text_table *table, const struct op_row *row);
/** Begin nested rows that are shares of nested_totals, or as asked of all. */
void op_start_nested(struct op_text_table *table);
void op_put_nested_counts(struct op_text_table *table,
			  const struct op_tally *tallies);
/** The source line of the row or child that has @tallies. */
void op_put_source(struct op_text_table *table, uint32_t tallies);
/** All from the source line to the symbol, which gets @indent spaces. */
void op_put_names(struct op_text_table *table, const struct op_row *row,
		  size_t indent);
#endif
