/* op_vdso.h: the code that the kernel maps into every process. */
#ifndef OP_VDSO_H
#define OP_VDSO_H
#include "libop/image/op_elf.h"

#define OP_VDSO_PATH "[vdso]"

/** Whether a process with its vdso at @address has the one that we have. */
bool op_vdso_is_like_ours(uint64_t address);
/** A copy of our own: a process can rewrite its vdso, but not ours. */
struct op_error *op_vdso_open_ours(struct op_elf **ret);
/** A copy of another's. */
struct op_error *op_vdso_open(const void *bytes, size_t size,
			      struct op_elf **ret);
#endif
