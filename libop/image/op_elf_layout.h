/* op_elf_layout.h: where an ELF file keeps its symbols, and its code runs. */
#ifndef OP_ELF_LAYOUT_H
#define OP_ELF_LAYOUT_H
#include "libop/image/op_elf.h"
#include "libutil/op_vector.h"

/** File offsets. Both tables lie within the file. */
struct op_symtab_place {
	uint64_t symbols, count;
	uint64_t strings, strings_size;
};

/**
 * Find the table of @type, SHT_SYMTAB or SHT_DYNSYM; the latter also without
 * section headers. Fails with OP_ERROR_MISSING if there is none, and with
 * OP_ERROR_DATA if the file is damaged.
 */
struct op_error *op_elf_find_symtab(const struct op_elf *elf, uint32_t type,
				    struct op_symtab_place *ret);

struct op_code_section {
	uint64_t start, size; /* size is 0 unless it is code at a known place */
	uint64_t bias; /* turns the values of its symbols into addresses */
};

OP_DEFINE_VECTOR(op_code_sections, struct op_code_section);

/**
 * Fill @sections, which is empty, with an item for each section number. The
 * code of a relocatable file is placed from 0 on, as the kernel loads a module.
 */
struct op_error *op_elf_place_code(const struct op_elf *elf,
				   struct op_code_sections *sections);
/**
 * Then move the sections of a program or library to where @binary, if not NULL,
 * has them. A PLT is left out, since symbols there are a linker's own.
 */
void op_elf_follow_binary(const struct op_elf *elf, const struct op_elf *binary,
			  struct op_code_sections *sections);
#endif
