/*
 * op_disassembly_marks.h: what an ELF file says about its code besides the
 * bytes: where it is Thumb or data, and what the loader will fill in.
 */
#ifndef OP_DISASSEMBLY_MARKS_H
#define OP_DISASSEMBLY_MARKS_H
#include "libop/image/op_disassembler.h"
#include "libop/image/op_elf_layout.h"
#include "libutil/op_sort.h"

struct op_relocation {
	const char *symbol; /* lasts as long as the file; "" for a section */
	int64_t addend;
	bool has_addend;
	bool is_placed; /* the symbol is code of this module, at address */
	uint64_t address;
};

OP_DEFINE_VECTOR(op_sort_entries, struct op_sort_entry);

/** Keys are ELF addresses, in rising order. A zeroed one is empty. */
struct op_marks {
	/* Items are of enum op_decoding. */
	struct op_sort_entries mappings; /* ARM's $a, $t, $x and $d */
	struct op_sort_entries functions; /* on 32-bit ARM, by their bit 0 */
	/* Items are positions in relocations. */
	struct op_sort_entries relocated;
	OP_VECTOR(struct op_relocation) relocations;
};

/*
 * These skip what is damaged and fail only with OP_ERROR_NOMEM.
 */

/** Add what the symbols of @elf, a binary or its debug file, say. */
struct op_error *op_marks_add_decodings(struct op_marks *marks,
					const struct op_elf *elf);
/** Add the relocations in a module's code, or else those of the GOT. */
struct op_error *op_marks_add_relocations(struct op_marks *marks,
					  const struct op_elf *elf);
void op_marks_clear(struct op_marks *marks);

/** The last relocation within @size bytes from *@address, which is set to it.
 */
const struct op_relocation *op_marks_relocation(const struct op_marks *marks,
						uint64_t *address,
						uint64_t size);
#endif
