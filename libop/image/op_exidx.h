/* op_exidx.h: function bounds from .ARM.exidx, which ARM has for .eh_frame. */
#ifndef OP_EXIDX_H
#define OP_EXIDX_H
#include "libop/image/op_snapshot.h"
#include "libop/image/op_symbols.h"

/** Set table.file and zero the rest. */
struct op_exidx {
	struct op_snapshot table;
	bool loaded;
};

/** Copy the table, 8 bytes a function, unless that is done. */
void op_exidx_load(struct op_exidx *exidx);
/**
 * Bounds without a name. Linkers merge neighbours that unwind alike, so these
 * can be the bounds of several functions.
 */
bool op_exidx_find(struct op_exidx *exidx, uint64_t address,
		   struct op_symbol *ret);

enum {
	OP_EXIDX_MAX_BYTES = 64
};

/** Copy the unwind instructions for @address. Returns how many bytes; 0 if
 * none. */
size_t op_exidx_instructions(struct op_exidx *exidx, uint64_t address,
			     unsigned char bytes[OP_EXIDX_MAX_BYTES]);
/** That of the binary of @symbols, which keeps it; NULL without a binary. */
struct op_exidx *op_symbols_exidx(struct op_symbols *symbols);
#endif
