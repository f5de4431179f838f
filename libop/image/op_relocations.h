/* op_relocations.h: what the loader writes into an ELF file's pointers. */
#ifndef OP_RELOCATIONS_H
#define OP_RELOCATIONS_H
#include "libop/image/op_elf.h"

enum op_relocation_kind {
	OP_RELOCATION_RELATIVE, /* the address in the addend */
	OP_RELOCATION_DATA, /* the address of the symbol */
	OP_RELOCATION_JUMP, /* the same, for a PLT stub alone */
	OP_RELOCATION_INDIRECT, /* what the resolver in the addend returns */
	OP_RELOCATION_KINDS
};

struct op_relocation {
	uint64_t address;
	enum op_relocation_kind kind;
	uint32_t symbol; /* its position in .dynsym */
	bool has_addend; /* else the addend is the word at address */
	uint64_t addend;
};

/**
 * Call @visit for each relocation of those kinds in x86 and ARM files. The
 * caller checks op_elf_changed() afterwards.
 */
void op_relocations_visit(const struct op_elf *elf,
			  void (*visit)(void *context,
					const struct op_relocation *relocation),
			  void *context);
#endif
