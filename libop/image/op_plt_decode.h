/* op_plt_decode.h: the PLT stubs that GNU ld, gold, lld and mold write. */
#ifndef OP_PLT_DECODE_H
#define OP_PLT_DECODE_H
#include "libutil/op_bytes.h"

struct op_stub_code {
	uint32_t size;
	uint64_t slot; /* the address of the pointer that it jumps through */
	bool from_got; /* slot counts from where i386 code points %ebx */
};

/** Stubs start at multiples of this, counted from their section's start. */
size_t op_stub_alignment(uint16_t machine);
/** False unless @code, which lies at @address, begins with a stub. */
bool op_stub_decode(uint16_t machine, struct op_reader code, uint64_t address,
		    struct op_stub_code *ret);
#endif
