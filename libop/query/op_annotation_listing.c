/*
 * Pairing instructions with samples. A sample is the one sure sign of where an
 * instruction starts, so where decoding disagrees with it, decoding gives way.
 */
#include <inttypes.h>

#include "libop/query/op_annotation_code.h"
#include "libop/query/op_images.h"

enum {
	LONGEST_INSTRUCTION = 15,
	RAW_COLUMN_BYTES = 7
};

/* Addresses here are the file's. */
struct walk {
	struct op_listing *listing;
	struct op_image_code *code;
	const struct op_row *row;
	const struct op_child *next, *last; /* samples that have no line yet */
	uint64_t start, size; /* of the function; 0 without bounds */
	struct op_code_span span;
	bool after_gap;
};

void op_listing_clear(struct op_listing *listing)
{
	op_vector_clear(&listing->lines);
	op_vector_clear(&listing->texts);
}

static uint64_t address_of(const struct walk *walk,
			   const struct op_child *child)
{
	return walk->code->link_base + child->key.address;
}

static bool next_sample_is_before(const struct walk *walk, uint64_t address)
{
	return walk->next != walk->last &&
	       address_of(walk, walk->next) < address;
}

/* Begin the line for @address, which takes its samples if it has any. */
static struct op_error *start_line(struct walk *walk, uint64_t address,
				   bool is_code)
{
	struct op_code_line line = {
		.address = address - walk->code->link_base,
		.text = walk->listing->texts.count,
		.is_code = is_code,
		.after_gap = walk->after_gap,
	};

	if (walk->next != walk->last && address_of(walk, walk->next) == address)
		line.samples = walk->next++;
	walk->after_gap = false;
	return op_vector_push(&walk->listing->lines, line);
}

static struct op_error *add_text(struct walk *walk, const char *text)
{
	return op_buffer_append(&walk->listing->texts, text, strlen(text));
}

/* Add the last of a line's text. */
static struct op_error *end_line(struct walk *walk, const char *text)
{
	return op_buffer_append(&walk->listing->texts, text, strlen(text) + 1);
}

static struct op_error *add_remark(struct walk *walk, const char *remark)
{
	OP_TRY(start_line(walk, address_of(walk, walk->next), false));
	return end_line(walk, remark);
}

static struct op_error *add_raw_bytes(struct walk *walk, uint64_t address,
				      uint32_t size)
{
	const uint8_t *bytes =
		walk->span.bytes + (address - walk->span.address);

	for (uint32_t i = 0; i < size || i < RAW_COLUMN_BYTES; i++) {
		char text[4] = "   ";

		if (i < size)
			snprintf(text, sizeof(text), "%02x ", bytes[i]);
		OP_TRY(add_text(walk, text));
	}
	return add_text(walk, "\t");
}

static struct op_error *add_name(struct walk *walk, const char *label,
				 int64_t offset, bool is_slot)
{
	struct op_listing *listing = walk->listing;
	struct op_code_line *line =
		&listing->lines.items[listing->lines.count - 1];
	char tail[32] = ">";

	if (is_slot)
		strcpy(tail, "@got>");
	else if (offset)
		snprintf(tail, sizeof(tail), "%c0x%" PRIx64 ">",
			 offset < 0 ? '-' : '+',
			 offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
	line->name_begin = listing->texts.count - line->text;
	OP_TRY(add_text(walk, "<"));
	OP_TRY(add_text(walk, label));
	OP_TRY(add_text(walk, tail));
	line->name_end = listing->texts.count - line->text;
	return NULL;
}

static struct op_error *add_target(struct walk *walk,
				   struct op_reference target)
{
	struct op_image_code *code = walk->code;
	const char *label = NULL;
	char number[24] = "";
	uint64_t start = walk->start;

	if (target.symbol)
		label = op_demangle(target.symbol,
				    code->report->labels.style.demangling,
				    &code->scratch);
	else if (!target.has_address)
		label = "set by the loader";
	else if (target.address - walk->start < walk->size)
		label = walk->row->symbol;
	else
		OP_TRY(op_image_code_name(code, target.address, &label,
					  &start));
	if (target.is_page && target.has_address)
		label = NULL;
	if (target.has_address)
		snprintf(number, sizeof(number), "%" PRIx64 "%s",
			 target.address, label ? " " : "");
	OP_TRY(add_text(walk, number));
	if (!label)
		return NULL;
	return add_name(walk, label,
			target.symbol	   ? target.offset :
			target.has_address ? (int64_t)(target.address - start) :
					     0,
			target.symbol && target.is_slot);
}

static struct op_error *
add_instruction(struct walk *walk, uint64_t address,
		const struct op_instruction *instruction)
{
	OP_TRY(start_line(walk, address, instruction->is_code));
	if (walk->code->style->raw_bytes)
		OP_TRY(add_raw_bytes(walk, address, instruction->size));
	if (instruction->target_end) {
		OP_TRY(op_buffer_append(&walk->listing->texts,
					instruction->text,
					instruction->target_begin));
		OP_TRY(add_target(walk,
				  op_disassembly_target(walk->code->disassembly,
							address, instruction)));
	}
	return end_line(walk, instruction->text + instruction->target_end);
}

/*
 * The kernel rewrites its own code, so a sample within an instruction of the
 * file was in another instruction, which we do not have.
 */
static struct op_error *
add_kernel_step(struct walk *walk, uint64_t *address,
		const struct op_instruction *instruction)
{
	OP_TRY(add_instruction(walk, *address, instruction));
	*address += instruction->size;
	while (next_sample_is_before(walk, *address))
		OP_TRY(add_remark(walk, "(code patched in at run time)"));
	return NULL;
}

/* Add what starts at *@address, and move that on. */
static struct op_error *add_step(struct walk *walk, uint64_t *address)
{
	const struct op_image_code *code = walk->code;
	bool has_run = next_sample_is_before(walk, *address + 1);
	const struct op_child *later = walk->next + has_run;
	struct op_instruction instruction;
	uint64_t at = *address;

	op_disassembly_decode(code->disassembly, at, has_run, &instruction);
	if (instruction.is_code &&
	    op_image_is_kernel(
		    &code->report->profile->images.items[code->image]))
		return add_kernel_step(walk, address, &instruction);
	*address = at + instruction.size;
	if (later != walk->last && address_of(walk, later) < *address) {
		*address = address_of(walk, later);
		/* Both may have run: code jumps over a LOCK prefix. */
		if (!has_run) {
			op_disassembly_data(code->disassembly, at, *address,
					    &instruction);
			*address = at + instruction.size;
		}
	}
	return add_instruction(walk, at, &instruction);
}

/* Leaves the span empty if there is no code to be had. */
static struct op_error *load(struct walk *walk, uint64_t address, uint64_t size)
{
	walk->span = (struct op_code_span){ .address = address };
	if (!walk->code->disassembly)
		return NULL;
	return op_image_code_note(
		walk->code, op_disassembly_load(walk->code->disassembly,
						address, size, &walk->span));
}

/* Add the next sample, for which no function says where instructions start. */
static struct op_error *add_lone_sample(struct walk *walk)
{
	uint64_t address = address_of(walk, walk->next);
	struct op_instruction instruction;

	/* More than one instruction, to tell ARM from Thumb by. */
	OP_TRY(load(walk, address, 8 * (uint64_t)LONGEST_INSTRUCTION));
	if (!walk->span.size)
		return add_remark(walk, "(no code)");
	op_disassembly_decode(walk->code->disassembly, address, true,
			      &instruction);
	OP_TRY(add_instruction(walk, address, &instruction));
	walk->after_gap =
		!next_sample_is_before(walk, address + instruction.size + 1);
	return NULL;
}

static struct op_error *add_function(struct walk *walk)
{
	while (next_sample_is_before(walk, walk->start))
		OP_TRY(add_lone_sample(walk));
	OP_TRY(load(walk, walk->start, walk->size));
	for (uint64_t at = walk->start; at - walk->start < walk->span.size;)
		OP_TRY(add_step(walk, &at));
	return NULL;
}

struct op_error *op_listing_add(struct op_listing *listing,
				struct op_image_code *code,
				const struct op_row *row)
{
	const struct op_report *report = code->report;
	struct walk walk = {
		.listing = listing,
		.code = code,
		.row = row,
		.next = report->children.items + row->first_child,
	};

	walk.last = walk.next + row->child_count;
	if (row->function != OP_NONE) {
		walk.start = code->link_base + row->key.place.start;
		walk.size = report->profile->functions.items[row->function]
				    .key.size;
		OP_TRY(add_function(&walk));
	}
	while (walk.next != walk.last)
		OP_TRY(add_lone_sample(&walk));
	return NULL;
}
