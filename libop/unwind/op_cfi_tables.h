/*
 * op_cfi_tables.h: rows from an image's .eh_frame and .debug_frame, through
 * libdw. A zeroed one has read neither.
 */
#ifndef OP_CFI_TABLES_H
#define OP_CFI_TABLES_H
#include <elfutils/libdw.h>

#include "libop/image/op_symbols.h"

struct op_cfi_tables {
	/* The FDE of .eh_frame that was asked for last. */
	uint64_t fde;
	struct op_buffer fde_bytes;
	Elf *fde_file;
	Dwarf_CFI *fde_cfi;

	bool has_sought_debug_frame;
	struct op_elf *debug_file;
	Elf *debug_handle; /* our own, so that the table's memory goes with it
			    */
	unsigned char *decompressed; /* the table, if it was compressed */
	Dwarf *dwarf;

	Dwarf_Frame *row; /* the last one found */
	bool is_from_fde;
	int64_t overtime; /* what slow look-ups have cost */
};

/** The row of .eh_frame for @address, or NULL. It lasts until the next call. */
Dwarf_Frame *op_cfi_tables_find(struct op_cfi_tables *tables,
				struct op_symbols *symbols, uint64_t address);
/** Likewise of .debug_frame, in the binary or in its debug file. */
struct op_error *op_cfi_tables_find_debug(struct op_cfi_tables *tables,
					  struct op_symbols *symbols,
					  const struct op_search *search,
					  uint64_t address, Dwarf_Frame **ret);
/** Whether the start that libdw tells for the last row can be believed. */
bool op_cfi_tables_know_start(const struct op_cfi_tables *tables);
void op_cfi_tables_clear(struct op_cfi_tables *tables);
#endif
