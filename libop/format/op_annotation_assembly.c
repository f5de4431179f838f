/* Functions as objdump lists them, with the samples of each instruction. */
#include <inttypes.h>

#include "libop/format/op_annotation_writers.h"
#include "libop/format/op_cells.h"
#include "libop/query/op_naming.h"
#include "libutil/op_sort.h"

enum {
	/* With more functions than this, an image is listed by address. */
	MOST_LISTED_BY_SAMPLES = 50,
	/* Source lines are looked up for about this many instructions at once.
	 */
	BATCH_LINES = 1 << 18,
	/* Source lines that have no code are shown if no more lie in between.
	 */
	CONTEXT_LINES = 5,
};

struct sheet {
	const struct op_page *page;
	struct op_annotated_files *files;
	const struct op_assembly_layout *layout;
	struct op_image_code code;
	struct op_listing listing;
	struct op_numbers ends; /* of each function in the listing */
	struct op_source_chain *chains; /* for each of its lines, or NULL */

	/* Within one function: */
	struct op_source_place shown; /* the latest source line */
	struct op_source_place furthest; /* in the file that it began in */
};

static void op_drop_sheet(struct sheet *sheet)
{
	op_image_code_clear(&sheet->code);
	op_listing_clear(&sheet->listing);
	op_vector_clear(&sheet->ends);
	free(sheet->chains);
}

static void write_source_line(const struct op_page *page, const char *text)
{
	op_page_prefix(page, NULL, NULL);
	op_page_style(page, OP_STYLE_SOURCE);
	op_page_text(page, text, strlen(text));
	op_page_style(page, NULL);
	putc_unlocked('\n', page->out);
}

static void write_line_number(const struct op_page *page,
			      const struct op_source_place *place)
{
	op_page_prefix(page, NULL, NULL);
	op_write_printable(page->out, place->file->path);
	fprintf(page->out, ":%" PRIu32 "\n", place->line);
}

/* The first of the lines to show for @place. */
static uint32_t context_start(struct sheet *sheet,
			      const struct op_source_place *place)
{
	struct op_source_place before = sheet->furthest;

	if (before.file &&
	    (before.file != place->file || before.line >= place->line))
		return place->line;
	sheet->furthest = *place;
	return before.file && place->line - before.line <= CONTEXT_LINES + 1 ?
		       before.line + 1 :
		       place->line;
}

static struct op_error *write_source(struct sheet *sheet,
				     const struct op_source_chain *chain)
{
	const struct op_source_place *place = chain->places;
	const struct op_source_text *text = NULL;
	uint32_t position = 0;

	if (!chain->count || !place->file || !place->line ||
	    (place->file == sheet->shown.file &&
	     place->line == sheet->shown.line))
		return NULL;
	sheet->shown = *place;
	if (sheet->layout->source) {
		OP_TRY(op_annotated_files_add(sheet->files, sheet->code.image,
					      place->file, &position));
		struct op_annotated_file *file =
			&sheet->files->list.items[position];

		OP_TRY(op_annotated_files_read(sheet->files, file));
		if (op_source_text_line(&file->text, place->line))
			text = &file->text;
	}
	if (!text || sheet->layout->line_numbers)
		write_line_number(sheet->page, place);
	for (uint32_t number = context_start(sheet, place);
	     text && number <= place->line; number++)
		write_source_line(sheet->page,
				  op_source_text_line(text, number));
	return NULL;
}

static void write_instruction(const struct sheet *sheet,
			      const struct op_row *row,
			      const struct op_code_line *line)
{
	const struct op_page *page = sheet->page;
	const char *text = op_code_line_text(&sheet->listing, line);
	char number[OP_NUMBER_SIZE];
	const char *address =
		op_hex_text(sheet->code.link_base + line->address, 1, number);

	op_page_prefix(page,
		       line->samples ?
			       op_row_tallies(page->report, line->samples) :
			       NULL,
		       op_row_tallies(page->report, row));
	for (size_t width = strlen(address); width < 8; width++)
		putc_unlocked(' ', page->out);
	fputs_unlocked(address, page->out);
	fputs_unlocked(":\t", page->out);
	if (line->name_end) {
		op_page_text(page, text, line->name_begin);
		op_page_style(page, OP_STYLE_TARGET);
		op_page_text(page, text + line->name_begin,
			     line->name_end - line->name_begin);
		op_page_style(page, NULL);
	}
	op_page_text(page, text + line->name_end,
		     strlen(text + line->name_end));
	putc_unlocked('\n', page->out);
}

static void write_heading(const struct sheet *sheet, const struct op_row *row)
{
	const struct op_page *page = sheet->page;
	const struct op_disassembly *code = sheet->code.disassembly;
	uint64_t start = row->key.place.start;

	op_page_prefix(page, NULL, NULL);
	putc('\n', page->out);
	op_page_prefix(page, NULL, NULL);
	op_page_style(page, OP_STYLE_HEADING);
	fprintf(page->out, "%0*" PRIx64 " <",
		code && !op_disassembly_is_wide(code) ? 8 : 16,
		row->key.place.bounded ? sheet->code.link_base + start : 0);
	op_write_printable(page->out, row->symbol);
	fputs(">:", page->out);
	op_page_function_total(page, row);
	putc('\n', page->out);
}

static struct op_error *write_function(struct sheet *sheet,
				       const struct op_row *row, size_t first,
				       size_t end)
{
	write_heading(sheet, row);
	sheet->shown = sheet->furthest = (struct op_source_place){};
	for (size_t i = first; i < end; i++) {
		const struct op_code_line *line =
			&sheet->listing.lines.items[i];

		if (line->after_gap) {
			op_page_prefix(sheet->page, NULL, NULL);
			fputs("\t...\n", sheet->page->out);
		}
		if (sheet->chains && (line->is_code || line->samples))
			OP_TRY(write_source(sheet, &sheet->chains[i]));
		write_instruction(sheet, row, line);
	}
	return NULL;
}

static struct op_error *find_lines(struct sheet *sheet)
{
	size_t count = sheet->listing.lines.count;
	op_auto(free) struct op_code_address *addresses =
		calloc(count + 1, sizeof(*addresses));

	free(sheet->chains);
	sheet->chains = calloc(count + 1, sizeof(*sheet->chains));
	if (!addresses || !sheet->chains)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		addresses[i] = (struct op_code_address){
			sheet->code.image, sheet->listing.lines.items[i].address
		};
	return op_source_lines_find(sheet->files->lines, addresses, count,
				    OP_LINES_ONLY, sheet->chains);
}

/* Write some of the @count rows that @order lists: as many as sheet's ends. */
static struct op_error *write_batch(struct sheet *sheet,
				    const struct op_sort_entry *order,
				    size_t count)
{
	const struct op_row *rows = sheet->page->report->rows.items;
	bool needs_lines = sheet->layout->source || sheet->layout->line_numbers;
	struct op_listing *listing = &sheet->listing;
	struct op_numbers *ends = &sheet->ends;

	listing->lines.count = listing->texts.count = ends->count = 0;
	do {
		OP_TRY(op_listing_add(listing, &sheet->code,
				      &rows[order[ends->count].item]));
		OP_TRY(op_vector_push(ends, listing->lines.count));
	} while (needs_lines && ends->count < count &&
		 listing->lines.count < BATCH_LINES);
	if (needs_lines)
		OP_TRY(find_lines(sheet));
	for (size_t i = 0; i < ends->count; i++)
		OP_TRY(write_function(sheet, &rows[order[i].item],
				      i ? ends->items[i - 1] : 0,
				      ends->items[i]));
	return NULL;
}

static struct op_error *write_image_comment(const struct sheet *sheet)
{
	const struct op_page *page = sheet->page;
	const struct op_profile *profile = page->report->profile;
	op_string path = profile->images.items[sheet->code.image].key.path;

	OP_TRY(op_page_open_comment(page));
	op_page_comment(page, "", "");
	op_page_comment(page, "Image: ", op_profile_text(profile, path));
	if (sheet->code.problem)
		op_page_problem(page, sheet->code.problem);
	fputs(" */\n", page->out);
	return NULL;
}

static void tell_of_missing_code(const struct sheet *sheet,
				 const struct op_sort_entry *order,
				 size_t count)
{
	const struct op_report *report = sheet->page->report;
	const struct op_error *problem = sheet->code.problem;
	bool matters = false;

	for (size_t column = 0; column < report->columns.list.count; column++) {
		struct op_tally sum = {};

		for (size_t i = 0; i < count; i++)
			op_tally_add(&sum,
				     op_row_tallies(
					     report,
					     &report->rows.items[order[i].item])
					     [column]);
		matters |=
			op_percent(sum,
				   report->columns.list.items[column].total) >=
			OP_PERCENT_THAT_MATTERS;
	}
	/* If there is some code, the comment came too early to tell of it. */
	if (matters || sheet->code.disassembly)
		op_notify(sheet->files->notifier, "no code: %s%s%s",
			  problem->message, problem->hint ? "; " : "",
			  problem->hint ?: "");
}

/* @order lists the @count rows of one image, hottest first. */
static struct op_error *write_image(struct sheet blank,
				    struct op_sort_entry *order, size_t count)
{
	op_auto(sheet) struct sheet sheet = blank;
	const struct op_report *report = sheet.page->report;

	OP_TRY(op_image_code_open(
		report, sheet.files->lines, &sheet.layout->code,
		report->rows.items[order->item].key.place.image, &sheet.code));
	if (count > MOST_LISTED_BY_SAMPLES) {
		for (size_t i = 0; i < count; i++)
			order[i].key = sheet.code.link_base +
				       report->rows.items[order[i].item]
					       .key.place.start;
		OP_TRY(op_sort(order, count));
	}
	OP_TRY(write_image_comment(&sheet));
	for (size_t done = 0; done < count && !ferror(sheet.page->out);
	     done += sheet.ends.count)
		OP_TRY(write_batch(&sheet, order + done, count - done));
	if (sheet.code.problem)
		tell_of_missing_code(&sheet, order, count);
	return NULL;
}

/* Fill @order with the rows, keyed and sorted by the rank of their image. */
static struct op_error *order_by_image(const struct op_report *report,
				       struct op_sort_entry *order)
{
	size_t images = report->profile->images.count;
	op_auto(free) uint64_t *weights = calloc(images, sizeof(*weights));

	if (!weights)
		return op_error_nomem();
	op_for_each (row, &report->rows)
		weights[row->key.place.image] +=
			op_row_tallies(report, row)->weight;
	for (size_t i = 0; i < report->rows.count; i++)
		order[i] = (struct op_sort_entry){
			report->rows.items[i].key.place.image, i
		};
	OP_TRY(op_sort(order, report->rows.count));
	for (size_t i = 0; i < report->rows.count; i++)
		order[i].key = ~weights[order[i].key];
	return op_sort(order, report->rows.count);
}

struct op_error *op_write_assembly(const struct op_page *page,
				   struct op_annotated_files *files,
				   const struct op_assembly_layout *layout)
{
	const struct sheet blank = { .page = page,
				     .files = files,
				     .layout = layout };
	const struct op_row *rows = page->report->rows.items;
	size_t count = page->report->rows.count;
	op_auto(free) struct op_sort_entry *order =
		calloc(count + 1, sizeof(*order));

	if (!order)
		return op_error_nomem();
	OP_TRY(order_by_image(page->report, order));
	for (size_t first = 0, end = 0; first < count; first = end) {
		uint32_t image = rows[order[first].item].key.place.image;

		while (end < count &&
		       rows[order[end].item].key.place.image == image)
			end++;
		OP_TRY(write_image(blank, order + first, end - first));
	}
	return NULL;
}
