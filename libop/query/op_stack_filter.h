/* op_stack_filter.h: choosing samples by the functions on their stacks. */
#ifndef OP_STACK_FILTER_H
#define OP_STACK_FILTER_H
#include "libop/query/op_labels.h"

/** An empty list allows everything. */
struct op_stack_filter {
	/* Globs, of which some frame must match one, and no frame may. */
	struct op_texts focus, ignore;
	/* Whole names, of which the sampled frame must have one, or may not. */
	struct op_texts include, exclude;
};

void op_stack_filter_clear(struct op_stack_filter *filter);

/**
 * Remove the counts of @profile, which has its names, that @filter does not
 * choose. Fails with OP_ERROR_MISSING if that leaves none.
 */
struct op_error *op_filter_stacks(struct op_profile *profile,
				  const struct op_stack_filter *filter,
				  struct op_label_style style);

/** Whether @profile, read with its callers, comes from recording stacks. */
bool op_has_stacks(const struct op_profile *profile);
#endif
