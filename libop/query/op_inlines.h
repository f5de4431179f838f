/* op_inlines.h: giving inlined functions frames of their own. */
#ifndef OP_INLINES_H
#define OP_INLINES_H
#include "libop/query/op_source_lines.h"

/**
 * Put below each frame of @profile, which has its names and is that of @lines,
 * a frame for each call that was inlined at its address. All the copies of an
 * inlined function in one image become one function: see
 * op_function_is_inlined(). Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_expand_inlines(struct op_profile *profile,
				   struct op_source_lines *lines);
#endif
