/* op_pt_x86.h: from x86 code to a block of instructions. No locking. */
#ifndef OP_PT_X86_H
#define OP_PT_X86_H
#include "libop/pt/op_pt.h"

enum {
	OP_PT_BLOCK_BYTES = 240
};

struct op_pt_x86;

struct op_error *op_pt_x86_create(struct op_pt_x86 **ret);
void op_pt_x86_destroy(struct op_pt_x86 *x86);

/**
 * Take whole instructions from the first @block->size of its bytes, up to the
 * first branch, and set its count, size, starts, exit and target. The count is
 * 0 if the bytes do not begin with an instruction.
 */
void op_pt_x86_scan(struct op_pt_x86 *x86, struct op_pt_block *block);
#endif
