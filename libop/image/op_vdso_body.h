/*
 * op_vdso_body.h: in many x86-64 kernels an exported function of the vdso is
 * one jump to a body without a symbol. If nothing else leads to that body, its
 * time is that function's.
 */
#ifndef OP_VDSO_BODY_H
#define OP_VDSO_BODY_H
#include "libop/image/op_elf.h"

/**
 * The address of the jump to the start of this body, if no other call or jump
 * from outside can lead into it; else 0.
 */
uint64_t op_vdso_only_jump_to(struct op_elf *vdso, uint64_t start,
			      uint64_t size);
/** Whether this function does nothing but jump. */
bool op_vdso_only_jumps(struct op_elf *vdso, uint64_t start, uint64_t size);
#endif
