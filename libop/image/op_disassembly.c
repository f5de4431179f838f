#include "libop/image/op_disassembly.h"

#include <inttypes.h>
#include <string.h>

#include "libop/image/op_disassembly_marks.h"
#include "libop/image/op_elf_parts.h"
#include "libutil/op_file.h"

/* Far above any function; what is longer is listed by sampled address. */
#define MAX_STRETCH (16 << 20)

struct op_disassembly {
	struct op_elf *binary;
	uint16_t machine;
	bool is_module;
	struct op_disassembler *disassembler;
	OP_VECTOR(struct op_elf_load) places; /* of its code */
	struct op_marks marks;

	struct op_buffer bytes;
	struct op_code_span code;
	/* For 32-bit ARM code without mapping symbols: */
	enum op_decoding decoding;
	struct op_buffer is_literal; /* a flag for each byte */
	uint64_t after_literal; /* where the latest one ended */
};

static struct op_error *place_module(struct op_disassembly *self)
{
	op_auto(vector) struct op_code_sections sections = {};
	GElf_Shdr header;

	OP_TRY(op_elf_place_code(self->binary, &sections));
	for (Elf_Scn *at = NULL;
	     op_elf_next_section(self->binary, &at, &header);) {
		const struct op_code_section *code =
			&sections.items[elf_ndxscn(at)];
		struct op_elf_load place = { header.sh_offset, code->size,
					     code->start, true };

		if (code->size && header.sh_type != SHT_NOBITS)
			OP_TRY(op_vector_push(&self->places, place));
	}
	return NULL;
}

static struct op_error *place_code(struct op_disassembly *self)
{
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(self->binary, &count);

	if (self->is_module)
		return place_module(self);
	for (size_t i = 0; i < count; i++)
		OP_TRY(op_vector_push(&self->places, loads[i]));
	return NULL;
}

static struct op_error *read_decodings(struct op_disassembly *self,
				       const char *symbols_path)
{
	op_auto(elf) struct op_elf *debug = NULL;

	OP_TRY(op_marks_add_decodings(&self->marks, self->binary));
	if (self->marks.mappings.count || !symbols_path ||
	    !strcmp(symbols_path, op_elf_path(self->binary)) ||
	    op_failed(op_elf_open_path(symbols_path, &debug)) ||
	    strcmp(op_elf_build_id(debug), op_elf_build_id(self->binary)) != 0)
		return NULL;
	return op_marks_add_decodings(&self->marks, debug);
}

struct op_error *op_disassembly_open(struct op_elf *binary,
				     const char *symbols_path,
				     const struct op_texts *options,
				     struct op_disassembly **ret)
{
	op_auto(disassembly) struct op_disassembly *self =
		calloc(1, sizeof(*self));
	const GElf_Ehdr *header = op_elf_header(binary);

	if (!self)
		return op_error_nomem();
	self->binary = op_elf_hold(binary);
	self->machine = header->e_machine;
	self->is_module = header->e_type == ET_REL;
	OP_TRY(op_disassembler_open(header, options, &self->disassembler));
	OP_TRY(place_code(self));
	if (self->machine == EM_ARM || self->machine == EM_AARCH64)
		OP_TRY(read_decodings(self, symbols_path));
	OP_TRY(op_marks_add_relocations(&self->marks, binary));
	*ret = op_take(&self);
	return NULL;
}

void op_disassembly_close(struct op_disassembly *disassembly)
{
	if (!disassembly)
		return;
	op_disassembler_close(disassembly->disassembler);
	op_marks_clear(&disassembly->marks);
	op_vector_clear(&disassembly->places);
	op_vector_clear(&disassembly->bytes);
	op_vector_clear(&disassembly->is_literal);
	op_elf_close(disassembly->binary);
	free(disassembly);
}

bool op_disassembly_is_wide(const struct op_disassembly *disassembly)
{
	return op_elf_header(disassembly->binary)->e_ident[EI_CLASS] ==
	       ELFCLASS64;
}

/*
 * Most ARM instructions are unconditional, which makes their top digit 0xe. Of
 * the words in Thumb code, about one in ten looks so.
 */
static bool looks_like_thumb(struct op_code_span code)
{
	size_t words = code.size / 4, unconditional = 0;

	for (size_t i = 0; i < words; i++)
		unconditional += code.bytes[4 * i + 3] >> 4 == 0xe;
	return code.address % 4 || !words || 5 * unconditional < 2 * words;
}

static struct op_error *prepare_arm(struct op_disassembly *self)
{
	const struct op_sort_entries *functions = &self->marks.functions;
	size_t after = op_sorted_after(functions->items, functions->count,
				       self->code.address);

	if (after && functions->items[after - 1].key == self->code.address)
		self->decoding = functions->items[after - 1].item;
	else
		self->decoding = looks_like_thumb(self->code) ?
					 OP_DECODE_THUMB :
					 OP_DECODE_CODE;
	OP_TRY(op_vector_reserve(&self->is_literal, self->code.size));
	memset(self->is_literal.items, 0, self->code.size);
	self->after_literal = 0;
	return NULL;
}

static bool lacks_arm_mappings(const struct op_disassembly *self)
{
	return self->machine == EM_ARM && !self->marks.mappings.count;
}

struct op_error *op_disassembly_load(struct op_disassembly *disassembly,
				     uint64_t address, uint64_t size,
				     struct op_code_span *ret)
{
	struct op_elf *binary = disassembly->binary;

	op_for_each (place, &disassembly->places) {
		uint64_t offset = address - place->address;

		if (offset >= place->size || !size)
			continue;
		size = OP_MIN(OP_MIN(size, MAX_STRETCH), place->size - offset);
		OP_TRY(op_vector_reserve(&disassembly->bytes, size));
		if (!op_read_at(op_elf_fd(binary), disassembly->bytes.items,
				size, place->offset + offset) ||
		    op_elf_changed(binary))
			return op_error_new(
				OP_ERROR_DATA,
				"%s is cut short, or changed while it was read",
				op_elf_path(binary));
		*ret = disassembly->code =
			(struct op_code_span){ disassembly->bytes.items,
					       address, size };
		return lacks_arm_mappings(disassembly) ?
			       prepare_arm(disassembly) :
			       NULL;
	}
	return op_error_new(OP_ERROR_DATA, "%s has no code at 0x%" PRIx64,
			    op_elf_path(binary), address);
}

/*
 * The decoder looks back for a Thumb IT instruction, and must not find one in
 * data, so it sees only the part of the stretch that is of one kind.
 */
static struct op_code_span code_between(const struct op_disassembly *self,
					uint64_t begin, uint64_t end)
{
	struct op_code_span code = self->code;
	size_t skipped = begin > code.address ? begin - code.address : 0;

	return (struct op_code_span){ code.bytes + skipped,
				      code.address + skipped,
				      OP_MIN(code.size, end - code.address) -
					      skipped };
}

static void note_literal(struct op_disassembly *self,
			 const struct op_instruction *load)
{
	uint64_t offset = load->target - self->code.address;
	bool is_vector = op_starts_with(load->text, "vldr");

	if (!load->target_end || offset >= self->code.size ||
	    !(is_vector || op_starts_with(load->text, "ldr")))
		return;
	bool is_double = is_vector ? strstr(load->text, "\td") != NULL :
				     op_starts_with(load->text, "ldrd");

	memset(self->is_literal.items + offset, true,
	       OP_MIN(is_double ? 8U : 4U, self->code.size - offset));
}

static void decode_unmapped_arm(struct op_disassembly *self, uint64_t address,
				bool has_run, struct op_instruction *ret)
{
	bool is_data = !has_run &&
		       self->is_literal.items[address - self->code.address];
	uint64_t begin = OP_MIN(self->after_literal, address);

	op_disassemble(self->disassembler,
		       code_between(self, begin, UINT64_MAX), address,
		       is_data ? OP_DECODE_DATA : self->decoding, ret);
	if (is_data)
		self->after_literal = address + ret->size;
	note_literal(self, ret);
}

void op_disassembly_decode(struct op_disassembly *disassembly, uint64_t address,
			   bool has_run, struct op_instruction *ret)
{
	const struct op_sort_entries *marks = &disassembly->marks.mappings;

	if (lacks_arm_mappings(disassembly)) {
		decode_unmapped_arm(disassembly, address, has_run, ret);
		return;
	}
	size_t after = op_sorted_after(marks->items, marks->count, address);
	uint64_t begin = after ? marks->items[after - 1].key : 0;
	uint64_t end =
		after < marks->count ? marks->items[after].key : UINT64_MAX;
	enum op_decoding decoding =
		after ? marks->items[after - 1].item : OP_DECODE_CODE;

	/* Only on 32-bit ARM could data that ran be code of either kind. */
	if (has_run && disassembly->machine != EM_ARM)
		decoding = OP_DECODE_CODE;
	op_disassemble(disassembly->disassembler,
		       code_between(disassembly, begin, end), address, decoding,
		       ret);
}

void op_disassembly_data(struct op_disassembly *disassembly, uint64_t address,
			 uint64_t end, struct op_instruction *ret)
{
	op_disassemble(disassembly->disassembler,
		       code_between(disassembly, address, end), address,
		       OP_DECODE_DATA, ret);
}

static struct op_reference
module_target(const struct op_disassembly *self, uint64_t address,
	      const struct op_instruction *instruction)
{
	uint64_t field = address;
	const struct op_relocation *relocation =
		op_marks_relocation(&self->marks, &field, instruction->size);

	if (!relocation)
		return (struct op_reference){ .has_address = true,
					      .address = instruction->target };
	uint64_t before = address;

	/* With an immediate that is relocated too, the first is the target. */
	if (field > address)
		relocation =
			op_marks_relocation(&self->marks, &before, field - address) ?:
				relocation;
	if (before > address)
		field = before;
	/* x86 counts from the end of the instruction, the addend from the
	 * field. */
	int64_t offset = relocation->addend;

	if (self->machine == EM_X86_64)
		offset += (int64_t)(address + instruction->size - field);
	if (relocation->is_placed && relocation->has_addend)
		return (struct op_reference){ .has_address = true,
					      .address = relocation->address +
							 offset };
	return (struct op_reference){
		.symbol = *relocation->symbol ? relocation->symbol : NULL,
		.offset = offset,
	};
}

struct op_reference
op_disassembly_target(const struct op_disassembly *disassembly,
		      uint64_t address,
		      const struct op_instruction *instruction)
{
	uint64_t slot = instruction->target;

	if (disassembly->is_module)
		return module_target(disassembly, address, instruction);
	const struct op_relocation *relocation =
		op_marks_relocation(&disassembly->marks, &slot, 1);

	return (struct op_reference){
		.has_address = true,
		.address = instruction->target,
		.symbol = relocation && *relocation->symbol ?
				  relocation->symbol :
				  NULL,
		.is_slot = relocation != NULL,
		/* ADRP gives a page, which is not about what starts there. */
		.is_page = op_starts_with(instruction->text, "adrp"),
	};
}
