/* op_explain.h: why code has no name, and what would give it one. */
#ifndef OP_EXPLAIN_H
#define OP_EXPLAIN_H
#include "libop/db/op_profile.h"
#include "libop/image/op_symbols.h"

/**
 * The reason for @image, which names it, with the cure as its hint. @symbols is
 * the search that was made for its files, or NULL. The caller destroys it.
 */
OP_FAILS struct op_error *op_explain_unnamed(const struct op_profile *profile,
					     const struct op_image_info *image,
					     const struct op_symbols *symbols);
/** The same for an anonymous @image that stands for @others as well. */
struct op_error *op_explain_anonymous(const struct op_profile *profile,
				      const struct op_image_info *image,
				      size_t others);
#endif
