/* op_separation.h: how reports split samples unless told otherwise. */
#ifndef OP_SEPARATION_H
#define OP_SEPARATION_H
#include <stdint.h>

#include "libutil/op_error.h"

enum op_separation {
	OP_SEPARATE_LIB = 1 << 0,
	OP_SEPARATE_KERNEL = 1 << 1,
	OP_SEPARATE_THREAD = 1 << 2,
	OP_SEPARATE_CPU = 1 << 3,
};

/** Read the words of --separate, which may be NULL. "none" undoes those before
 * it. */
struct op_error *op_parse_separation(const char *list, uint32_t *ret);
#endif
