/*
 * op_fde.h: from an address to its entry in .eh_frame, which no stripping
 * removes. The index is that of .eh_frame_hdr, or else is built at first use;
 * it takes 8 bytes a function. Section headers are not needed.
 */
#ifndef OP_FDE_H
#define OP_FDE_H
#include "libop/image/op_eh_frame.h"

struct op_fde_entry {
	int32_t start, fde; /* relative to the index's base */
};

/** Set frames.bytes.file, which may be NULL, and zero the rest. */
struct op_fdes {
	/* op_snapshot_read() on frames.bytes gives the bytes of an FDE. */
	struct op_eh_frame frames;
	bool loaded;
	uint64_t base;
	uint64_t section; /* the address of .eh_frame */
	struct op_fde_entry *entries;
	size_t count;
};

/** If .eh_frame is small, read it now, so that it outlives the file's content.
 */
void op_fdes_preserve(struct op_fdes *fdes);
void op_fdes_clear(struct op_fdes *fdes);

/** False if none holds @address, or it is damaged, or its bytes have changed.
 */
bool op_fdes_find(struct op_fdes *fdes, uint64_t address, struct op_fde *ret);
/** The first start above @address, or UINT64_MAX if none is known. */
uint64_t op_fdes_start_after(struct op_fdes *fdes, uint64_t address);
struct op_symbols;
/** Those of the binary of @symbols, which keeps them. */
struct op_fdes *op_symbols_fdes(struct op_symbols *symbols);
#endif
