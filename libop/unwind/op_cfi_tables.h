/*
 * op_cfi_tables.h: an image's .eh_frame and .debug_frame, each read at its
 * first use. A zeroed one has read neither.
 */
#ifndef OP_CFI_TABLES_H
#define OP_CFI_TABLES_H
#include <elfutils/libdw.h>

#include "libop/image/op_symbols.h"

/** A table, on a libelf handle of its own so that its memory goes with it. */
struct op_cfi_table {
	bool was_opened;
	struct op_elf *file;
	Elf *handle;
	Dwarf *dwarf; /* of .debug_frame */
	Dwarf_CFI *cfi;
	int64_t overtime; /* what slow look-ups have cost */
};

struct op_cfi_tables {
	struct op_cfi_table eh_frame, debug_frame;
};

/** The row of .eh_frame for @address, which the caller frees; or NULL. */
Dwarf_Frame *op_cfi_tables_find(struct op_cfi_tables *tables,
				struct op_elf *binary, uint64_t address);
/** Likewise of .debug_frame, in the binary or in its debug file. */
struct op_error *op_cfi_tables_find_debug(struct op_cfi_tables *tables,
					  struct op_symbols *symbols,
					  const struct op_search *search,
					  uint64_t address, Dwarf_Frame **ret);
void op_cfi_tables_clear(struct op_cfi_tables *tables);
#endif
