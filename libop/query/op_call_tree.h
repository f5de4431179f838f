/* op_call_tree.h: stacks merged into a tree of functions, from either end. */
#ifndef OP_CALL_TREE_H
#define OP_CALL_TREE_H
#include "libop/query/op_report.h"

struct op_node {
	struct {
		uint32_t parent; /* a lower position, or OP_NONE */
		uint32_t row; /* its position */
	} key;
};

/** A node that reaches the threshold. */
struct op_branch {
	uint32_t node, depth;
	uint32_t parent; /* a branch, or OP_NONE */
};

/** A zeroed one is empty. */
struct op_call_tree {
	struct op_report report; /* its rows are those of the branches */
	OP_TABLE(struct op_node) nodes;
	struct op_tallies tallies; /* two sets a node: total, then own */
	OP_VECTOR(struct op_branch) branches; /* each before those below it */
};

/**
 * As op_report_build(), at OP_REPORT_SYMBOLS, for a @selection with callers;
 * but see op_stack_filter.h for the symbol filters. The roots are the outermost
 * functions or, if @inverted, the sampled ones, with their callers below them.
 */
struct op_error *op_call_tree_build(const struct op_selection *selection,
				    const struct op_report_options *options,
				    bool inverted, struct op_call_tree *tree);
void op_call_tree_clear(struct op_call_tree *tree);

/** The samples whose stacks begin, or end, with the path to @node. */
static inline struct op_tally *op_node_totals(const struct op_call_tree *tree,
					      uint32_t node)
{
	return op_tally_set(&tree->report, &tree->tallies, 2 * (size_t)node);
}

/** Those of them in which @node is the sampled frame. */
static inline struct op_tally *op_node_own(const struct op_call_tree *tree,
					   uint32_t node)
{
	return op_node_totals(tree, node) + tree->report.columns.list.count;
}

static inline const struct op_row *op_node_row(const struct op_call_tree *tree,
					       uint32_t node)
{
	return &tree->report.rows.items[tree->nodes.items[node].key.row];
}
#endif
