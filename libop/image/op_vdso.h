/* op_vdso.h: the code that the kernel maps into every process. */
#ifndef OP_VDSO_H
#define OP_VDSO_H
#include "libop/image/op_elf.h"

#define OP_VDSO_PATH "[vdso]"

/**
 * The vdso that a process has at @address, as a copy of our own: a process can
 * rewrite its own, but not ours. Fails if it has one of another word size.
 */
struct op_error *op_vdso_open(uint64_t address, struct op_elf **ret);
#endif
