/*
 * op_conventions.h: what both unwinders know of the CPUs on which the kernel
 * can walk. This file is also compiled for BPF.
 */
#ifndef OP_CONVENTIONS_H
#define OP_CONVENTIONS_H
#include "libop/unwind/op_step.h"

/* clang-format off */
#define OP_X86_64_CONVENTION { 8, 7, 6, 7, { 16, 6, 3, 12, 13, 14, 15 } }
#define OP_ARM64_CONVENTION \
	{ 8, 31, 29, 12, { 30, 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28 } }
/* clang-format on */

/** The syscall instruction leaves the address after it in rcx. */
static inline unsigned int
op_x86_64_system_call_size(const struct op_registers *registers)
{
	return registers->values[2] == registers->pc ? 2 : 0;
}
#endif
