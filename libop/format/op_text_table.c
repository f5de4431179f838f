#include "libop/format/op_text_table.h"

#include "libop/query/op_elapsed.h"

enum {
	VMA_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	MICROSECONDS_WIDTH = 12,
	SUM_WIDTH = 14,
	SUM_PERCENT_WIDTH = 11,
	SOURCE_WIDTH = 28,
	NAME_WIDTH = 25,
};

static void choose_columns(struct op_text_table *table)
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

struct op_error *op_text_table_start(struct op_text_table *table, FILE *out,
				     const struct op_report *report,
				     struct op_text_layout layout)
{
	size_t columns = report->columns.list.count;
	struct op_tally *tallies = calloc(4 * columns, sizeof(*tallies));

	if (!tallies)
		return op_error_nomem();
	*table = (struct op_text_table){
		.line.out = out,
		.report = report,
		.layout = layout,
		.columns = columns,
		.samples_width = op_is_elapsed(report->profile) ?
					 MICROSECONDS_WIDTH :
					 SAMPLES_WIDTH,
		.source_width = SOURCE_WIDTH,
		.image_width = NAME_WIDTH,
		.application_width = NAME_WIDTH,
		.totals = tallies,
		.row_sums = tallies + columns,
		.nested_totals = tallies + 2 * columns,
		.nested_sums = tallies + 3 * columns,
	};
	for (size_t i = 0; i < columns; i++)
		table->totals[i] = report->columns.list.items[i].total;
	choose_columns(table);
	if (!layout.no_header && !layout.titles_only)
		op_write_header(out, report);
	return NULL;
}

void op_text_table_clear(struct op_text_table *table)
{
	free(op_take(&table->totals));
	free(op_take(&table->names));
	free(op_take(&table->name_starts));
}

static void widen(size_t *width, const char *text, size_t spare)
{
	size_t needed = strlen(text) + spare;

	*width = OP_MAX(*width, needed);
}

void op_text_table_align(struct op_text_table *table)
{
	const struct op_report *report = table->report;

	op_for_each (row, &report->rows) {
		widen(&table->image_width,
		      op_image_label(&report->labels, row->key.place.image), 1);
		widen(&table->application_width,
		      op_image_label(&report->labels, row->key.application), 1);
		if (report->places && report->places[row->tallies].file)
			widen(&table->source_width,
			      op_source_name(report,
					     report->places[row->tallies].file),
			      sizeof(":999999"));
	}
}

static void put_images(struct op_text_table *table, const char *image,
		       const char *application)
{
	if (table->show_image)
		op_line_cell(&table->line, image, table->image_width);
	if (table->show_application)
		op_line_cell(&table->line, application,
			     table->application_width);
}

void op_put_name_titles(struct op_text_table *table)
{
	if (table->report->options->debug_info)
		op_line_cell(&table->line, "linenr info", table->source_width);
	put_images(table, "image name", "app name");
	op_line_cell(&table->line, "symbol name", 0);
	op_line_end(&table->line);
}

void op_put_vma_title(struct op_text_table *table)
{
	if (table->layout.show_address)
		op_line_cell(&table->line, "vma", VMA_WIDTH);
}

void op_put_count_titles(struct op_text_table *table)
{
	struct op_line *line = &table->line;

	op_line_cell(line, op_samples_word(table->report->profile),
		     table->samples_width);
	if (table->layout.accumulated)
		op_line_cell(line,
			     op_is_elapsed(table->report->profile) ?
				     "cum. usecs" :
				     "cum. samples",
			     SUM_WIDTH);
	op_line_cell(line, "%", OP_PERCENT_WIDTH);
	if (table->layout.accumulated)
		op_line_cell(line, "cum. %", SUM_PERCENT_WIDTH);
}

void op_put_titles(struct op_text_table *table)
{
	op_put_vma_title(table);
	for (size_t i = 0; i < table->columns; i++)
		op_put_count_titles(table);
	op_put_name_titles(table);
}

void op_put_vma(struct op_text_table *table, uint64_t vma)
{
	char text[OP_NUMBER_SIZE];

	if (table->layout.show_address)
		op_line_number(&table->line,
			       op_hex_text(vma, table->vma_digits, text),
			       VMA_WIDTH);
}

void op_put_count(struct op_text_table *table, struct op_tally own,
		  struct op_tally whole, struct op_tally sum, const char *mark)
{
	struct op_line *line = &table->line;
	char text[OP_NUMBER_SIZE];

	op_line_number(line, op_decimal_text(own.samples, text),
		       table->samples_width);
	if (table->layout.accumulated)
		op_line_number(line, op_decimal_text(sum.samples, text),
			       SUM_WIDTH);
	op_line_number(line,
		       mark ?: op_percent_text(op_percent(own, whole), text),
		       OP_PERCENT_WIDTH);
	if (table->layout.accumulated)
		op_line_number(line,
			       op_percent_text(op_percent(sum, whole), text),
			       SUM_PERCENT_WIDTH);
}

static void put_count(struct op_text_table *table, struct op_tally own,
		      struct op_tally whole, struct op_tally *sum)
{
	op_tally_add(sum, own);
	op_put_count(table, own, whole, *sum, NULL);
}

void op_put_row_counts(struct op_text_table *table, const struct op_row *row)
{
	for (size_t i = 0; i < table->columns; i++)
		put_count(table, op_row_tallies(table->report, row)[i],
			  table->totals[i], &table->row_sums[i]);
}

void op_start_nested(struct op_text_table *table)
{
	size_t size = table->columns * sizeof(struct op_tally);
	const struct op_report_options *options = table->report->options;

	if (options->global_percent)
		memcpy(table->nested_totals, table->totals, size);
	/* Addresses never overlap, so their shares of all can run on. */
	if (!options->global_percent || options->level != OP_REPORT_DETAILS)
		memset(table->nested_sums, 0, size);
}

void op_put_nested_counts(struct op_text_table *table,
			  const struct op_tally *tallies)
{
	for (size_t i = 0; i < table->columns; i++)
		put_count(table, tallies[i], table->nested_totals[i],
			  &table->nested_sums[i]);
}

void op_put_source(struct op_text_table *table, uint32_t tallies)
{
	const struct op_report *report = table->report;
	size_t width = table->source_width;
	char text[OP_NUMBER_SIZE];

	if (!report->options->debug_info)
		return;
	const struct op_source_place *place = &report->places[tallies];

	if (!place->file) {
		op_line_cell(&table->line, "(no location information)", width);
		return;
	}
	op_line_cell(&table->line, op_source_name(report, place->file), width);
	op_line_extend(&table->line, ":");
	op_line_extend(&table->line, op_decimal_text(place->line, text));
}

static void put_whereabouts(struct op_text_table *table,
			    const struct op_row *row)
{
	const struct op_labels *labels = &table->report->labels;

	op_put_source(table, row->tallies);
	put_images(table, op_image_label(labels, row->key.place.image),
		   op_image_label(labels, row->key.application));
}

struct op_error *op_text_table_keep_names(struct op_text_table *table)
{
	struct op_text_table draft = *table;
	op_auto(file) FILE *out =
		open_memstream(&table->names, &table->names_size);
	size_t *start =
		calloc(2 * table->report->rows.count + 1, sizeof(size_t));

	table->name_starts = start;
	if (!out || !start)
		return op_error_nomem();
	draft.line = (struct op_line){ .out = out };
	op_for_each (row, &table->report->rows) {
		put_whereabouts(&draft, row);
		op_line_pad(&draft.line);
		*++start = ftello(out);
		op_write_printable(out, row->symbol);
		*++start = ftello(out);
	}
	return ferror(out) || fclose(op_take(&out)) ? op_error_nomem() : NULL;
}

static void put_kept(struct op_text_table *table, const size_t *start)
{
	op_line_pad(&table->line);
	if (start[1] > start[0])
		fwrite_unlocked(table->names + start[0], 1, start[1] - start[0],
				table->line.out);
}

void op_put_names(struct op_text_table *table, const struct op_row *row,
		  size_t indent)
{
	size_t position = row - table->report->rows.items;

	if (!table->name_starts) {
		put_whereabouts(table, row);
		table->line.padding += indent;
		op_line_cell(&table->line, row->symbol, 0);
		return;
	}
	put_kept(table, &table->name_starts[2 * position]);
	table->line.padding = indent;
	put_kept(table, &table->name_starts[2 * position + 1]);
	table->line.padding = 1;
}
