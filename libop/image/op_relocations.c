#include "libop/image/op_relocations.h"

#include "libop/image/op_elf_parts.h"
#include "libutil/op_scope.h"

enum {
	CHUNK_WORDS = 6 * 256, /* a whole number of entries of either form */
};

static const struct machine {
	uint16_t number;
	uint32_t types[OP_RELOCATION_KINDS];
} machines[] = {
	{ EM_X86_64,
	  { R_X86_64_RELATIVE, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT,
	    R_X86_64_IRELATIVE } },
	{ EM_386,
	  { R_386_RELATIVE, R_386_GLOB_DAT, R_386_JMP_SLOT, R_386_IRELATIVE } },
	{ EM_AARCH64,
	  { R_AARCH64_RELATIVE, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT,
	    R_AARCH64_IRELATIVE } },
	{ EM_ARM,
	  { R_ARM_RELATIVE, R_ARM_GLOB_DAT, R_ARM_JUMP_SLOT,
	    R_ARM_IRELATIVE } },
};

struct walk {
	const struct op_elf *elf;
	const struct machine *machine;
	void (*visit)(void *context, const struct op_relocation *relocation);
	void *context;
	uint64_t bytes_left; /* so that overlapping sections cannot add up */
};

/* Inlined, so that each word size gets plain loads: there can be a million. */
OP_INLINE void visit_entry(const struct walk *walk, struct op_reader *reader,
			   size_t word, bool has_addend)
{
	struct op_relocation relocation = { .has_addend = has_addend };

	relocation.address = op_elf_read_number(walk->elf, reader, word);
	uint64_t info = op_elf_read_number(walk->elf, reader, word);
	uint32_t type = word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);

	relocation.symbol = word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
	if (has_addend)
		relocation.addend = op_elf_read_number(walk->elf, reader, word);
	for (; relocation.kind < OP_RELOCATION_KINDS; relocation.kind++)
		if (type == walk->machine->types[relocation.kind] &&
		    !reader->failed)
			walk->visit(walk->context, &relocation);
}

static void visit_section(struct walk *walk, const GElf_Shdr *header)
{
	uint64_t chunk[CHUNK_WORDS];

	if (header->sh_size > walk->bytes_left)
		return;
	walk->bytes_left -= header->sh_size;
	for (uint64_t at = 0; at < header->sh_size; at += sizeof(chunk)) {
		size_t size = OP_MIN(header->sh_size - at, sizeof(chunk));
		struct op_reader reader = op_reader_of(chunk, size);

		if (!op_elf_read(walk->elf, header->sh_offset + at, ELF_T_BYTE,
				 chunk, size))
			return;
		while (op_reader_left(&reader) &&
		       op_elf_word_size(walk->elf) == 8)
			visit_entry(walk, &reader, 8,
				    header->sh_type == SHT_RELA);
		while (op_reader_left(&reader))
			visit_entry(walk, &reader, 4,
				    header->sh_type == SHT_RELA);
	}
}

void op_relocations_visit(const struct op_elf *elf,
			  void (*visit)(void *context,
					const struct op_relocation *relocation),
			  void *context)
{
	struct walk walk = { elf, NULL, visit, context,
			     op_elf_status(elf)->st_size };
	GElf_Shdr header;

	for (size_t i = 0; i < OP_COUNT_OF(machines); i++)
		if (machines[i].number == op_elf_header(elf)->e_machine)
			walk.machine = &machines[i];
	for (Elf_Scn *section = NULL;
	     walk.machine && op_elf_next_section(elf, &section, &header);)
		if ((header.sh_type == SHT_REL || header.sh_type == SHT_RELA) &&
		    header.sh_flags & SHF_ALLOC)
			visit_section(&walk, &header);
}
