/* op_view.h: the shapes that a report can have, and building any of them. */
#ifndef OP_VIEW_H
#define OP_VIEW_H
#include "libop/query/op_call_graph.h"
#include "libop/query/op_call_tree.h"
#include "libop/query/op_folded.h"

/** What is made of the samples. */
enum op_shape {
	OP_SHAPE_FLAT,
	OP_SHAPE_STATS,
	OP_SHAPE_GRAPH,
	OP_SHAPE_TREE,
	OP_SHAPE_STACKS, /* each whole, by its names */
	OP_SHAPE_SAMPLES, /* no view: the writer reads the stacks and lines */
	OP_SHAPE_GROUPS, /* only the totals of --by */
};

/** What its shape has of these; the others are NULL. A zeroed one is empty. */
struct op_view {
	struct op_report *report; /* also of a graph or a tree */
	struct op_call_graph *graph;
	struct op_call_tree *tree;
	struct op_folded *folded;
};

struct op_view_request {
	enum op_shape shape;
	bool inverted; /* the tree */
	const struct op_report_options *options;
};

/**
 * Fill the empty @view, which the caller clears also after a failure. It refers
 * to @selection and the options. Stacks begin with their group among @groups,
 * unless that is NULL.
 */
struct op_error *op_view_build(const struct op_selection *selection,
			       const struct op_groups *groups,
			       const struct op_view_request *request,
			       struct op_view *view);
void op_view_clear(struct op_view *view);
#define op_drop_view op_view_clear

typedef struct op_error *op_group_visitor(void *context,
					  const struct op_group *group,
					  const struct op_view *view);

/**
 * Build the view of each group that has something to show, one at a time, so
 * that memory does not grow with their number.
 */
struct op_error *op_view_each_group(const struct op_groups *groups,
				    const struct op_view_request *request,
				    op_group_visitor *visit, void *context);
#endif
