/* op_order.h: the order of rows in which a profile compresses well. */
#ifndef OP_ORDER_H
#define OP_ORDER_H
#include "libop/db/op_schema.h"

/**
 * Copy @from into the empty @ret with rows sorted as the schema says, stacks in
 * depth-first order, and the texts in use numbered as columns meet them. Fails
 * only with OP_ERROR_NOMEM. The caller clears @ret, also after a failure.
 */
struct op_error *op_profile_order(const struct op_profile *from,
				  struct op_profile *ret);
/**
 * The same, and any two images, functions or frames come in the same order in
 * every profile that holds both. Fills the empty @map, which the caller drops.
 */
struct op_error *op_profile_order_fully(const struct op_profile *from,
					struct op_profile *ret,
					struct op_row_map *map);
#endif
