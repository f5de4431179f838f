/*
 * op_frame_starts.h: where functions start by .eh_frame_hdr, which no stripping
 * removes.
 */
#ifndef OP_FRAME_STARTS_H
#define OP_FRAME_STARTS_H
#include "libop/image/op_elf.h"

/** Set binary, which may be NULL, and zero the rest. It is read at first use.
 */
struct op_frame_starts {
	const struct op_elf *binary;
	bool loaded;
	uint64_t base;
	int32_t (*entries)[2]; /* a function and its rules, relative to base */
	size_t count;
};

/** The first start above @address, or UINT64_MAX if none is known. */
uint64_t op_frame_start_after(struct op_frame_starts *starts, uint64_t address);
void op_frame_starts_clear(struct op_frame_starts *starts);
#endif
