/* A function's code as rows. */
#include <inttypes.h>

#include "libutil/op_sort.h"
#include "pp/top/top_code.h"

enum {
	DETAIL_SIZE = 64
};

static uint64_t key_of(const struct top_line *line)
{
	return (uint64_t)line->key.file << 32 | line->key.number;
}

static struct op_error *
add_instruction(const struct top_code *code,
		const struct top_instruction *instruction,
		struct top_rows *rows)
{
	struct top_row row = { instruction->address, 0, instruction->self,
			       .total = instruction->total };
	char address[DETAIL_SIZE];

	snprintf(address, sizeof(address), "%" PRIx64,
		 code->link_base + instruction->address);
	return top_rows_add(rows, row, address,
			    op_strings_get(&code->texts, instruction->text));
}

/* The line that @instruction came from, without samples: those follow it. */
static struct op_error *add_origin(const struct top_code *code,
				   const struct top_instruction *instruction,
				   struct top_rows *rows)
{
	const struct top_line *line = &code->lines.items[instruction->line];
	const char *text = op_strings_get(&code->texts, line->text);
	struct top_row row = { instruction->address, .kind = TOP_ROW_SOURCE };
	char place[DETAIL_SIZE];

	snprintf(place, sizeof(place), "%.50s:%" PRIu32,
		 op_image_base_name(op_strings_get(&code->texts, line->path)),
		 line->key.number);
	return top_rows_add(rows, row, place, text + strspn(text, " "));
}

static struct op_error *add_assembly(const struct top_code *code, bool mixed,
				     struct top_rows *rows)
{
	uint32_t shown = OP_NONE;

	op_for_each (instruction, &code->instructions) {
		if (instruction->is_start)
			OP_TRY(top_rows_say(rows, TOP_ROW_HEADING, "..."));
		if (mixed && instruction->line != OP_NONE &&
		    instruction->line != shown)
			OP_TRY(add_origin(code, instruction, rows));
		shown = instruction->line;
		OP_TRY(add_instruction(code, instruction, rows));
	}
	return NULL;
}

static struct op_error *add_source_line(const struct top_code *code,
					const struct top_line *line,
					const struct top_line *before,
					struct top_rows *rows)
{
	struct top_row row = { key_of(line), 0, line->self,
			       .total = line->total };
	char number[DETAIL_SIZE];

	if (!before || before->key.file != line->key.file)
		OP_TRY(top_rows_say(rows, TOP_ROW_HEADING, "%s",
				    op_strings_get(&code->texts, line->path)));
	else if (before->key.number + 1 != line->key.number)
		OP_TRY(top_rows_say(rows, TOP_ROW_HEADING, "..."));
	snprintf(number, sizeof(number), "%" PRIu32, line->key.number);
	return top_rows_add(rows, row, number,
			    op_strings_get(&code->texts, line->text));
}

static struct op_error *add_lineless(const struct top_code *code,
				     struct top_rows *rows)
{
	struct top_row row = { .key = UINT64_MAX - 1 };

	op_for_each (instruction, &code->instructions)
		if (instruction->line == OP_NONE) {
			op_tally_add(&row.self, instruction->self);
			op_tally_add(&row.total, instruction->total);
		}
	return row.total.samples ?
		       top_rows_add(rows, row, "", "[code without a line]") :
		       NULL;
}

static struct op_error *add_source(const struct top_code *code,
				   struct top_rows *rows)
{
	const struct top_line *lines = code->lines.items;
	size_t count = code->lines.count;
	op_auto(free) struct op_sort_entry *order =
		calloc(count + 1, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		order[i] = (struct op_sort_entry){ key_of(&lines[i]), i };
	OP_TRY(op_sort(order, count));
	for (size_t i = 0; i < count; i++)
		OP_TRY(add_source_line(code, &lines[order[i].item],
				       i ? &lines[order[i - 1].item] : NULL,
				       rows));
	return add_lineless(code, rows);
}

static bool has_calls(const struct top_code *code)
{
	op_for_each (instruction, &code->instructions)
		if (instruction->total.samples > instruction->self.samples)
			return true;
	return code->unplaced.samples;
}

struct op_error *top_code_rows(const struct top_code *code,
			       enum top_code_layout layout,
			       struct top_rows *rows)
{
	struct top_row unplaced = { UINT64_MAX, .total = code->unplaced };
	bool source = layout == TOP_CODE_SOURCE;

	rows->titles =
		(struct top_titles){ "Self", has_calls(code) ? "Total" : NULL,
				     source ? "Line" : "Address",
				     source ? "Source" : "Code" };
	rows->whole = code->whole;
	OP_TRY(source ? add_source(code, rows) :
			add_assembly(code, layout == TOP_CODE_MIXED, rows));
	if (unplaced.total.samples)
		OP_TRY(top_rows_add(rows, unplaced, "",
				    "[calls from code that is not listed]"));
	rows->first = top_rows_hottest(rows);
	return NULL;
}
