/* op_folded_costs.h: the stacks of a comparison, with the cost on each side. */
#ifndef OP_FOLDED_COSTS_H
#define OP_FOLDED_COSTS_H
#include "libop/query/op_comparison.h"
#include "libop/query/op_folded.h"

/** A zeroed one is empty. */
struct op_folded_costs {
	/* Their names are texts of the pairing, and their tallies unused. */
	OP_TABLE(struct op_folded_node) nodes;
	double (*own)[OP_SIDES]; /* by node */
};

/** Fill the empty @folded, which the caller clears also after a failure. */
struct op_error *op_fold_costs(const struct op_comparison *comparison,
			       struct op_folded_costs *folded);
void op_folded_costs_clear(struct op_folded_costs *folded);
#define op_drop_folded_costs op_folded_costs_clear
#endif
