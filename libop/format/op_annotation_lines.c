/* Source files, with the samples of each line before it. */
#include <inttypes.h>

#include "libop/format/op_annotation_writers.h"

struct sheet {
	const struct op_page *page;
	const struct op_source_annotation *annotation;
	const struct op_tally *total;
	const struct op_line_note *next, *end; /* that are not yet written */
};

/* Write line @number with its notes, showing @text for it. */
static void write_line(struct sheet *sheet, uint32_t number, const char *text)
{
	const struct op_page *page = sheet->page;
	const struct op_line_note *first = sheet->next;
	const struct op_tally *tallies = NULL;

	for (; sheet->next != sheet->end && sheet->next->key.line == number;
	     sheet->next++)
		if (sheet->next->key.row == OP_NONE)
			tallies = op_source_tallies(sheet->annotation,
						    sheet->next);
	op_page_prefix(page, tallies, sheet->total);
	op_page_text(page, text, strlen(text));
	for (const struct op_line_note *note = first; note != sheet->next;
	     note++)
		if (note->key.row != OP_NONE)
			op_page_function_total(
				page, &page->report->rows.items[note->key.row]);
	putc_unlocked('\n', page->out);
}

static void write_lines(struct sheet sheet, const struct op_source_text *text)
{
	struct sheet line_zero = sheet;
	char stand_in[64];

	while (sheet.next != sheet.end && !sheet.next->key.line)
		sheet.next++;
	for (uint32_t number = 1; number <= text->starts.count; number++)
		write_line(&sheet, number, op_source_text_line(text, number));
	while (sheet.next != sheet.end) {
		snprintf(stand_in, sizeof(stand_in), "<line %" PRIu32 "%s>",
			 sheet.next->key.line,
			 text->path ? ", beyond the end of the file" : "");
		write_line(&sheet, sheet.next->key.line, stand_in);
	}
	if (!line_zero.next->key.line)
		write_line(&line_zero, 0, "<credited to line zero>");
}

static void write_functions_without_lines(struct sheet sheet)
{
	const struct op_page *page = sheet.page;

	for (; sheet.next != sheet.end; sheet.next++) {
		const struct op_row *row =
			&page->report->rows.items[sheet.next->key.row];

		op_page_prefix(page,
			       op_source_tallies(sheet.annotation, sheet.next),
			       sheet.total);
		op_write_printable(page->out, row->symbol);
		if (row->key.place.bounded) {
			fputs(" in ", page->out);
			op_write_printable(
				page->out,
				op_image_label(&page->report->labels,
					       row->key.place.image));
		}
		putc('\n', page->out);
	}
}

static void write_file_comment(const struct sheet *sheet,
			       const struct op_annotated_file *file)
{
	const struct op_page *page = sheet->page;

	if (file) {
		fputs("/* \n * Total samples for file : \"", page->out);
		op_write_printable(page->out,
				   file->text.path ?: file->claim.file->path);
		fputs("\"\n", page->out);
	} else {
		fputs("/* \n * Total samples without a source line\n",
		      page->out);
	}
	fputs(" * \n * ", page->out);
	op_page_counts(page, sheet->total);
	putc('\n', page->out);
	if (file && file->problem)
		op_page_problem(page, file->problem);
	if (file && file->text.change)
		op_page_comment(page, "Warning: this ", file->text.change);
	fputs(" */\n\n\n", page->out);
}

struct op_error *op_write_source(const struct op_page *page,
				 const struct op_source_annotation *annotation,
				 const struct op_file_total *total,
				 const struct op_annotated_file *file,
				 bool stands_alone)
{
	const struct op_line_note *notes =
		annotation->notes.items + total->first_note;
	const struct sheet sheet = { page, annotation,
				     op_source_tallies(annotation, total),
				     notes, notes + total->note_count };

	if (!stands_alone)
		write_file_comment(&sheet, file);
	if (file)
		write_lines(sheet, &file->text);
	else
		write_functions_without_lines(sheet);
	if (!stands_alone)
		return NULL;
	write_file_comment(&sheet, file);
	OP_TRY(op_page_open_comment(page));
	fputs(" */\n", page->out);
	return NULL;
}
