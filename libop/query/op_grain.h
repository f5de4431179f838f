/*
 * op_grain.h: how closely a report asks where in the code samples fell. Merging
 * segments takes less time the fewer places they tell apart.
 */
#ifndef OP_GRAIN_H
#define OP_GRAIN_H
#include "libop/db/op_profile.h"

/** All but the first are for reports without callers. */
enum op_grain {
	OP_GRAIN_ADDRESSES,
	OP_GRAIN_UNNAMED, /* a named function is one place */
	OP_GRAIN_IMAGES,
	OP_GRAIN_TOTALS,
};

/**
 * Give the counts of each place one of their stacks. Keys then repeat, so
 * @segment is good only for merging. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_coarsen_places(struct op_profile *segment,
				   enum op_grain grain);
#endif
