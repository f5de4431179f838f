/* Reading a function's instructions and source through the annotation layer. */
#include "libop/query/op_annotation_files.h"
#include "pp/top/top_code.h"

enum {
	CONTEXT_LINES = 3, /* shown around those that have code */
	TAB_WIDTH = 8,
	LONGEST_TEXT = 1024,
};

struct reading {
	struct top_code *code;
	struct op_report report;
	struct op_source_lines lines;
	struct op_annotated_files files;
	struct op_image_code image;
	struct op_listing listing;
};

static void op_drop_reading(struct reading *reading)
{
	op_listing_clear(&reading->listing);
	op_image_code_clear(&reading->image);
	op_annotated_files_clear(&reading->files);
	op_source_lines_clear(&reading->lines);
	op_report_clear(&reading->report);
}

void top_code_clear(struct top_code *code)
{
	op_vector_clear(&code->instructions);
	op_table_clear(&code->lines);
	op_strings_clear(&code->texts);
	*code = (struct top_code){};
}

static struct op_error *keep_untabbed(struct top_code *code, const char *text,
				      op_string *ret)
{
	char spaced[LONGEST_TEXT + TAB_WIDTH + 1];
	size_t length = 0;

	for (; *text && length < LONGEST_TEXT; text++)
		do
			spaced[length++] = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && length % TAB_WIDTH);
	spaced[length] = 0;
	return op_strings_intern(&code->texts, spaced, ret);
}

static struct op_error *add_line(struct top_code *code, struct top_line line,
				 const struct op_source_text *source,
				 uint32_t *ret)
{
	const char *text = op_source_text_line(source, line.key.number);

	OP_TRY(keep_untabbed(code, text ?: "", &line.text));
	return op_table_intern(&code->lines, &line, ret);
}

static struct op_error *add_place(struct reading *reading,
				  const struct op_source_place *place,
				  uint32_t *ret)
{
	struct top_code *code = reading->code;
	struct top_line line = { .key.number = place->line };
	uint32_t unused = 0;

	OP_TRY(op_annotated_files_add(&reading->files, reading->image.image,
				      place->file, &line.key.file));
	struct op_annotated_file *file =
		&reading->files.list.items[line.key.file];

	OP_TRY(op_annotated_files_read(&reading->files, file));
	OP_TRY(op_strings_intern(&code->texts, place->file->path, &line.path));
	OP_TRY(add_line(code, line, &file->text, ret));
	for (int near = -CONTEXT_LINES; near <= CONTEXT_LINES; near++) {
		line.key.number = place->line + near;
		if (op_source_text_line(&file->text, line.key.number))
			OP_TRY(add_line(code, line, &file->text, &unused));
	}
	return NULL;
}

static struct op_error *add_instruction(struct reading *reading,
					const struct op_code_line *line,
					const struct op_source_chain *chain)
{
	struct top_instruction instruction = { line->address, .line = OP_NONE,
					       .is_start = line->after_gap };

	OP_TRY(keep_untabbed(reading->code,
			     op_code_line_text(&reading->listing, line),
			     &instruction.text));
	if ((line->is_code || line->samples) && chain->count &&
	    chain->places->file && chain->places->line)
		OP_TRY(add_place(reading, chain->places, &instruction.line));
	return op_vector_push(&reading->code->instructions, instruction);
}

static struct op_error *add_listing(struct reading *reading)
{
	const struct op_code_line *lines = reading->listing.lines.items;
	size_t count = reading->listing.lines.count;
	op_auto(free) struct op_code_address *addresses =
		calloc(count + 1, sizeof(*addresses));
	op_auto(free) struct op_source_chain *chains =
		calloc(count + 1, sizeof(*chains));

	if (!addresses || !chains)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		addresses[i] = (struct op_code_address){ reading->image.image,
							 lines[i].address };
	OP_TRY(op_source_lines_find(&reading->lines, addresses, count,
				    OP_LINES_ONLY, chains));
	for (size_t i = 0; i < count; i++)
		OP_TRY(add_instruction(reading, &lines[i], &chains[i]));
	return NULL;
}

static struct op_error *read_row(struct reading *reading,
				 const struct op_row *row,
				 const struct top_code_options *options)
{
	struct op_image_code *image = &reading->image;

	OP_TRY(op_image_code_open(&reading->report, &reading->lines,
				  &options->style, row->key.place.image,
				  image));
	OP_TRY(op_listing_add(&reading->listing, image, row));
	reading->code->link_base = image->link_base;
	reading->code->is_whole = row->function != OP_NONE &&
				  image->disassembly && !image->problem;
	OP_TRY(add_listing(reading));
	OP_TRY(op_source_lines_explain(&reading->lines, 0, options->notifier));
	if (image->problem)
		op_notify_error(
			options->notifier,
			op_error_wrap(op_take(&image->problem), "no code"));
	return NULL;
}

struct op_error *top_code_read(struct top_code *code, struct top_view *view,
			       uint32_t stack,
			       const struct top_code_options *options)
{
	const struct op_report_options details = { .level = OP_REPORT_DETAILS };
	struct op_profile *profile = &view->selection.profile;
	op_auto(reading) struct reading reading = {
		.code = code,
		.lines = { .profile = profile, .search = options->search },
		.files = { .lines = &reading.lines,
			   .search = &options->sources,
			   .notifier = options->notifier },
	};
	bool only_calls = !profile->counts.count;

	/* A report has a row only for what has a count. */
	if (only_calls)
		OP_TRY(op_vector_push(
			&profile->counts,
			(struct op_count){ .key.stack = stack, .samples = 1 }));
	OP_TRY(op_report_build(&view->selection, &details, &reading.report));
	if (!reading.report.rows.count)
		return NULL;
	struct op_row row = *reading.report.rows.items;

	/* A caller's address need not be the start of an instruction. */
	if (only_calls)
		row.child_count = 0;
	return read_row(&reading, &row, options);
}
