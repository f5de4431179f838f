/* op_symtab.h: the functions in one ELF symbol table, and their names. */
#ifndef OP_SYMTAB_H
#define OP_SYMTAB_H
#include "libop/image/op_functions.h"
#include "libop/image/op_strtab.h"
#include "libop/image/op_symbols.h"
#include "libutil/op_table.h"

enum op_symtab_kind {
	OP_SYMTAB_STATIC, /* .symtab */
	OP_SYMTAB_DYNAMIC, /* .dynsym */
	OP_SYMTAB_KERNEL, /* .symtab, which must have _stext */
	OP_SYMTAB_MINI, /* .symtab of MiniDebugInfo, which omits .dynsym's */
};

/** How public a symbol is, in rising order. */
enum op_rank {
	OP_RANK_RESOLVER, /* an IFUNC: its code only picks the real function */
	OP_RANK_LOCAL,
	OP_RANK_WEAK,
	OP_RANK_GLOBAL,
	OP_RANK_CHOSEN, /* has won against its aliases */
};

struct op_found_name {
	uint32_t key; /* the function's position */
	uint32_t text; /* its offset in found_texts */
};

struct op_symtab {
	char *path;
	struct op_functions functions;
	/* The IFUNC symbols, ranked by their binding. */
	OP_VECTOR(struct op_indexed_function) ifuncs;
	struct op_strtab strings;
	bool complete; /* no function seems to have been stripped from it */
	uint64_t stext; /* of a kernel */

	/* The names found lately, since reading one can take system calls. */
	OP_TABLE(struct op_found_name) found;
	struct op_buffer found_texts;
	struct op_buffer name, scratch;
};

/**
 * Fails with OP_ERROR_MISSING if @elf has no such table, and with the reason if
 * it cannot be read. @binary is the file with the code, or NULL.
 */
struct op_error *op_symtab_open(struct op_elf *elf, struct op_elf *binary,
				enum op_symtab_kind kind,
				struct op_symtab **ret);
void op_symtab_close(struct op_symtab *table);
OP_DEFINE_DROP(symtab, struct op_symtab *, op_symtab_close)

/** False for "", for .L labels, and for marks such as ARM's $t and $d. */
bool op_is_function_name(const char *name);

/** As op_symbols_find(), for the file's own addresses. */
bool op_symtab_find(struct op_symtab *table, uint64_t address,
		    struct op_symbol *ret);
/** The IFUNC that @resolver picks code for, or NULL. Valid as a name is. */
const char *op_symtab_ifunc(struct op_symtab *table, uint64_t resolver);
#endif
