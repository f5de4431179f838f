#include "libop/query/op_view.h"

static struct op_error *build_flat(const struct op_selection *selection,
				   const struct op_view_request *request,
				   struct op_view *view)
{
	view->report = calloc(1, sizeof(*view->report));
	if (!view->report)
		return op_error_nomem();
	return op_report_build(selection, request->options, view->report);
}

static struct op_error *build_graph(const struct op_selection *selection,
				    const struct op_view_request *request,
				    struct op_view *view)
{
	view->graph = calloc(1, sizeof(*view->graph));
	if (!view->graph)
		return op_error_nomem();
	view->report = &view->graph->report;
	return op_call_graph_build(selection, request->options, view->graph);
}

static struct op_error *build_tree(const struct op_selection *selection,
				   const struct op_view_request *request,
				   struct op_view *view)
{
	view->tree = calloc(1, sizeof(*view->tree));
	if (!view->tree)
		return op_error_nomem();
	view->report = &view->tree->report;
	return op_call_tree_build(selection, request->options,
				  request->inverted, view->tree);
}

static struct op_error *build_stacks(const struct op_selection *selection,
				     const struct op_groups *groups,
				     const struct op_view_request *request,
				     struct op_view *view)
{
	view->folded = calloc(1, sizeof(*view->folded));
	if (!view->folded)
		return op_error_nomem();
	return op_fold_groups(&selection->profile, groups,
			      request->options->style, view->folded);
}

struct op_error *op_view_build(const struct op_selection *selection,
			       const struct op_groups *groups,
			       const struct op_view_request *request,
			       struct op_view *view)
{
	switch (request->shape) {
	case OP_SHAPE_FLAT:
		return build_flat(selection, request, view);
	case OP_SHAPE_GRAPH:
		return build_graph(selection, request, view);
	case OP_SHAPE_TREE:
		return build_tree(selection, request, view);
	case OP_SHAPE_STACKS:
		return build_stacks(selection, groups, request, view);
	default:
		return NULL;
	}
}

void op_view_clear(struct op_view *view)
{
	if (view->graph) {
		op_call_graph_clear(view->graph);
		free(view->graph);
	} else if (view->tree) {
		op_call_tree_clear(view->tree);
		free(view->tree);
	} else if (view->report) {
		op_report_clear(view->report);
		free(view->report);
	} else if (view->folded) {
		op_folded_clear(view->folded);
		free(view->folded);
	}
	*view = (struct op_view){};
}

/* In a series, the threshold is for the rows of each part. */
static bool has_section(const struct op_groups *groups,
			const struct op_group *group)
{
	return group->count && (groups->by.keys[0]->ordered ||
				op_group_is_shown(groups, group));
}

struct op_error *op_view_each_group(const struct op_groups *groups,
				    const struct op_view_request *request,
				    op_group_visitor *visit, void *context)
{
	op_auto(error) struct op_error *lack = NULL;
	bool visited = false;

	op_for_each (group, &groups->list) {
		if (!has_section(groups, group))
			continue;
		const struct op_selection part =
			op_group_selection(groups, group);
		op_auto(view) struct op_view view = {};
		struct op_error *err =
			op_view_build(&part, NULL, request, &view);

		/* A chosen function need not have run in every group. */
		if (err && err->kind == OP_ERROR_MISSING) {
			op_error_destroy(lack);
			lack = err;
			continue;
		}
		OP_TRY(err ?: visit(context, group, &view));
		visited = true;
	}
	return visited ? NULL : op_take(&lack);
}
