#include "trace/pt/texts.h"

enum {
	MOST_BYTES = 64 << 20,
	LONGEST_NAME = 1024,
	NAME_COLUMNS = 32,
	ADDRESS_COLUMNS = 16,
};

static void forget_texts(struct pt_texts *texts)
{
	op_for_each (known, &texts->known) {
		known->block->note = NULL;
		free(known->text);
	}
	op_table_clear(&texts->known);
	texts->size = 0;
}

void pt_texts_clear(struct pt_texts *texts)
{
	forget_texts(texts);
	op_vector_clear(&texts->draft);
	for (size_t i = 0; i < OP_COUNT_OF(texts->disassemblers); i++)
		op_disassembler_close(op_take(&texts->disassemblers[i]));
}

static void put_name(struct trace_out *out, const struct op_pt_block *block,
		     uint64_t offset)
{
	struct trace_bytes name = trace_bytes_of(block->function->name);

	name.size = OP_MIN(name.size, (size_t)LONGEST_NAME);
	trace_put_text(out, name);
	trace_put_string(out, "+0x");
	trace_put_hex(out, block->function_offset + offset, 0, ' ');
}

static struct op_error *open_disassembler(struct pt_texts *texts,
					  bool is_64_bit)
{
	const Elf64_Ehdr header = { .e_ident[EI_DATA] = ELFDATA2LSB,
				    .e_machine =
					    is_64_bit ? EM_X86_64 : EM_386 };

	if (texts->disassemblers[is_64_bit])
		return NULL;
	return op_disassembler_open(&header, &(struct op_texts){},
				    &texts->disassemblers[is_64_bit]);
}

/* Without a disassembler, its bytes have to do. */
static void put_code(struct pt_texts *texts, const struct op_pt_block *block,
		     uint64_t address, size_t number)
{
	struct op_disassembler *disassembler =
		texts->disassemblers[block->is_64_bit];
	size_t begin = block->starts[number], end = block->starts[number + 1];
	struct op_instruction instruction;

	for (size_t at = begin; at < end; at += instruction.size) {
		trace_put_spaces(&texts->scratch, at > begin);
		instruction.size = 1;
		if (!disassembler) {
			trace_put_hex(&texts->scratch, block->bytes[at], 2,
				      '0');
			continue;
		}
		op_disassemble(
			disassembler,
			(struct op_code_span){ block->bytes, address, end },
			address + at, OP_DECODE_CODE, &instruction);
		trace_put(&texts->scratch, instruction.text,
			  instruction.length);
	}
}

static struct op_error *put_target(struct pt_texts *texts,
				   const struct op_pt_task *task,
				   const struct op_pt_block *block,
				   uint64_t address)
{
	struct op_pt_block *target;

	OP_TRY(op_pt_block_at(texts->trace, task,
			      address + block->size + block->displacement,
			      block->is_64_bit, &target));
	if (!target->count)
		return NULL;
	trace_put_string(&texts->scratch, " <");
	put_name(&texts->scratch, target, 0);
	trace_put_char(&texts->scratch, '>');
	return NULL;
}

static struct op_error *add_line(struct pt_texts *texts,
				 const struct op_pt_task *task,
				 const struct op_pt_block *block,
				 uint64_t address, size_t number)
{
	struct trace_out *out = &texts->scratch;

	out->used = 0;
	trace_put_hex(out, address + block->starts[number],
		      texts->wants_code ? ADDRESS_COLUMNS : 0, ' ');
	trace_put_char(out, ' ');
	put_name(out, block, block->starts[number]);
	if (texts->wants_code) {
		long room = ADDRESS_COLUMNS + NAME_COLUMNS - (long)out->used;

		trace_put_spaces(out, OP_MAX(room, 0) + 2);
		put_code(texts, block, address, number);
		if (number + 1 == block->count && block->exit &&
		    block->is_direct)
			OP_TRY(put_target(texts, task, block, address));
		trace_put_char(out, '\n');
	}
	return op_buffer_append(&texts->draft, out->data, out->used);
}

static struct op_error *make_text(struct pt_texts *texts,
				  const struct op_pt_task *task,
				  struct pt_known_text *known)
{
	const struct op_pt_block *block = known->block;
	size_t head =
		sizeof(struct pt_text) + (block->count + 1) * sizeof(uint32_t);
	uint32_t starts[UINT8_MAX + 1] = {};

	texts->draft.count = 0;
	for (size_t i = 0; i < block->count; i++) {
		OP_TRY(add_line(texts, task, block, known->key.address, i));
		starts[i + 1] = texts->draft.count;
	}
	size_t size = head + texts->draft.count + PT_TEXT_SLACK;
	struct pt_text *text = known->text = calloc(1, size);

	if (!text)
		return op_error_nomem();
	text->address = known->key.address;
	text->lines = memcpy((char *)text + head, texts->draft.items,
			     texts->draft.count);
	memcpy(text->starts, starts, head - sizeof(*text));
	texts->size += size + sizeof(*known);
	return NULL;
}

struct op_error *pt_texts_find(struct pt_texts *texts,
			       const struct op_pt_task *task,
			       struct op_pt_block *block, uint64_t address)
{
	struct pt_known_text new = { { (uintptr_t)block, address },
				     block,
				     NULL };
	const struct pt_known_text *known =
		op_table_find(&texts->known, &new.key);

	if (known) {
		block->note = known->text;
		return NULL;
	}
	if (texts->size > MOST_BYTES)
		forget_texts(texts);
	if (texts->wants_code)
		op_error_destroy(open_disassembler(texts, block->is_64_bit));
	OP_TRY(op_vector_reserve(&texts->known, 1));
	OP_TRY(make_text(texts, task, &new));
	block->note = new.text;
	return op_vector_push(&texts->known, new);
}
