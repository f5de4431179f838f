/*
 * op_plt.h: which function each PLT stub leads to. A stub is decoded, and the
 * relocation of the slot that it jumps through is looked up, so no order or
 * layout is assumed.
 */
#ifndef OP_PLT_H
#define OP_PLT_H
#include "libop/image/op_strtab.h"

struct op_stub {
	uint64_t start;
	uint64_t resolver; /* of the IFUNC that it leads to, or 0 */
	uint32_t size;
	uint32_t name; /* in the dynamic string table, or 0 */
};

/** Set file, which must outlive it, and zero the rest. */
struct op_plt {
	struct op_elf *file;
	bool loaded;
	struct {
		uint64_t start, size;
	} other_code; /* a section that is no PLT */
	OP_VECTOR(struct op_stub) stubs; /* by start */
	struct op_strtab strings;
	struct op_buffer scratch;
};

/** Read the stubs, unless that is done. Damage leaves none. */
void op_plt_load(struct op_plt *plt);
void op_plt_clear(struct op_plt *plt);

/** The stub that holds @address, or NULL. Loads only for one in a PLT. */
const struct op_stub *op_plt_find(struct op_plt *plt, uint64_t address);
/** The symbol that @stub leads to, or NULL. Valid until the next call. */
const char *op_plt_target(struct op_plt *plt, const struct op_stub *stub);
#endif
