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
#endif
