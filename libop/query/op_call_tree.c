#include "libop/query/op_call_tree.h"

#include "libop/query/op_report_steps.h"

enum {
	/* Above any recorded stack. Indenting takes the square of the depth. */
	MAX_LEVELS = 16384
};

/* Make *@node its child for the frame of @stack, on the stack of @count. */
static struct op_error *descend(struct op_call_tree *tree,
				const struct op_count *count, uint32_t stack,
				uint32_t *node)
{
	const struct op_profile *profile = tree->report.profile;
	uint32_t frame = profile->stacks.items[stack].key.frame;
	struct op_node child = { .key.parent = *node };

	OP_TRY(op_report_find_row(&tree->report, count,
				  &profile->frames.items[frame],
				  &child.key.row));
	OP_TRY(op_table_intern(&tree->nodes, &child, node));
	return op_tallies_extend(&tree->report, &tree->tallies,
				 2 * tree->nodes.count);
}

static void add_count(const struct op_call_tree *tree, struct op_tally *tallies,
		      const struct op_count *count)
{
	op_tally_add(&tallies[op_count_column(&tree->report, count)],
		     op_count_tally(count));
}

static void sum_subtrees(struct op_call_tree *tree)
{
	for (size_t node = tree->nodes.count; node--;) {
		uint32_t parent = tree->nodes.items[node].key.parent;
		struct op_tally *totals = op_node_totals(tree, node);

		for (size_t i = 0; i < tree->report.columns.list.count; i++) {
			op_tally_add(&totals[i], op_node_own(tree, node)[i]);
			if (parent != OP_NONE)
				op_tally_add(&op_node_totals(tree, parent)[i],
					     totals[i]);
		}
	}
}

static struct op_error *grow_from_callers(struct op_call_tree *tree)
{
	op_auto(stack_walk) struct op_stack_walk walk = {};
	op_auto(free) uint32_t *path = op_walk_levels(tree->report.profile);

	if (!path)
		return op_error_nomem();
	OP_TRY(op_report_start_walk(&tree->report, &walk));
	while (op_stack_walk_next(&walk)) {
		uint32_t node = walk.shared ? path[walk.shared - 1] : OP_NONE;

		for (size_t i = walk.shared; i < walk.depth; i++) {
			OP_TRY(descend(tree, walk.count, walk.path[i], &node));
			path[i] = node;
		}
		add_count(tree, op_node_own(tree, node), walk.count);
	}
	sum_subtrees(tree);
	return NULL;
}

/* A count on its way from the sampled frame outwards. */
struct climber {
	const struct op_count *count;
	uint32_t stack, node;
};

OP_DEFINE_VECTOR(climbers, struct climber);

/* Move all by one frame, and retire those that the threshold will hide. */
static struct op_error *climb(struct op_call_tree *tree,
			      struct climbers *climbers)
{
	const struct op_stack *stacks = tree->report.profile->stacks.items;
	size_t kept = 0;

	op_for_each (at, climbers) {
		bool sampled = at->node == OP_NONE;

		OP_TRY(descend(tree, at->count, at->stack, &at->node));
		add_count(tree, op_node_totals(tree, at->node), at->count);
		if (sampled)
			add_count(tree, op_node_own(tree, at->node), at->count);
		at->stack = stacks[at->stack].key.caller;
	}
	op_for_each (at, climbers)
		if (at->stack != OP_NONE &&
		    op_report_reaches(&tree->report,
				      op_node_totals(tree, at->node)))
			climbers->items[kept++] = *at;
	climbers->count = kept;
	return NULL;
}

static struct op_error *grow_from_samples(struct op_call_tree *tree)
{
	op_auto(vector) struct climbers climbers = {};

	op_for_each (count, &tree->report.profile->counts)
		OP_TRY(op_vector_push(
			&climbers,
			(struct climber){ count, count->key.stack, OP_NONE }));
	while (climbers.count)
		OP_TRY(climb(tree, &climbers));
	return NULL;
}

OP_DEFINE_VECTOR(sort_entries, struct op_sort_entry);

/* List the nodes that are @shown, keyed by their rows, and drop other rows. */
static struct op_error *choose_nodes(struct op_call_tree *tree,
				     struct sort_entries *shown)
{
	struct op_report *report = &tree->report;
	op_auto(free) bool *kept = calloc(report->rows.count + 1, sizeof(bool));
	op_auto(free) uint32_t *positions = NULL;

	if (!kept)
		return op_error_nomem();
	op_table_reindex(&tree->nodes);
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (op_report_reaches(report, op_node_totals(tree, i))) {
			kept[tree->nodes.items[i].key.row] = true;
			OP_TRY(op_vector_push(shown,
					      (struct op_sort_entry){ 0, i }));
		}
	OP_TRY(op_report_end(report, kept, &positions));
	op_for_each (node, &tree->nodes)
		node->key.row = positions[node->key.row];
	op_for_each (entry, shown)
		entry->key = tree->nodes.items[entry->item].key.row;
	return NULL;
}

/* Siblings go as their rows do, but sorting by samples means by their totals.
 */
static struct op_error *order_nodes(const struct op_call_tree *tree,
				    struct sort_entries *shown)
{
	const struct op_report_options *options = tree->report.options;
	uint64_t all = tree->report.columns.list.items->total.weight;

	OP_TRY(op_sort(shown->items, shown->count));
	if (options->sort.count && *options->sort.items != OP_SORT_SAMPLE)
		return NULL;
	op_for_each (entry, shown) {
		uint64_t weight = op_node_totals(tree, entry->item)->weight;

		entry->key = options->reverse ? weight : all - weight;
	}
	return op_sort(shown->items, shown->count);
}

/* Positions plus one, so that 0 is none and OP_NONE is the roots' parent. */
struct links {
	uint32_t child, sibling;
};

static struct op_error *list_branches(struct op_call_tree *tree,
				      const struct sort_entries *shown)
{
	op_auto(free) struct links *links =
		calloc(tree->nodes.count + 1, sizeof(*links));
	struct op_branch next = { .parent = OP_NONE };

	if (!links)
		return op_error_nomem();
	for (size_t i = shown->count; i--;) {
		uint32_t node = shown->items[i].item;
		uint32_t parent = tree->nodes.items[node].key.parent + 1;

		links[node + 1].sibling = links[parent].child;
		links[parent].child = node + 1;
	}
	for (uint32_t at = links->child; at;) {
		if (next.depth == MAX_LEVELS)
			return op_error_hint(
				op_error_new(
					OP_ERROR_DATA,
					"a stack is deeper than a tree's limit of %d frames",
					MAX_LEVELS),
				"use --callgraph or --format=folded");
		next.node = at - 1;
		OP_TRY(op_vector_push(&tree->branches, next));
		next.parent = tree->branches.count - 1;
		next.depth++;
		for (at = links[at].child; !at && next.depth;) {
			next = tree->branches.items[next.parent];
			at = links[next.node + 1].sibling;
		}
	}
	return NULL;
}

struct op_error *op_call_tree_build(const struct op_selection *selection,
				    const struct op_report_options *options,
				    bool inverted, struct op_call_tree *tree)
{
	op_auto(vector) struct sort_entries shown = {};

	OP_TRY(op_report_begin(selection, options, &tree->report));
	op_report_sum_columns(&tree->report);
	OP_TRY(inverted ? grow_from_samples(tree) : grow_from_callers(tree));
	OP_TRY(choose_nodes(tree, &shown));
	OP_TRY(order_nodes(tree, &shown));
	return list_branches(tree, &shown);
}

void op_call_tree_clear(struct op_call_tree *tree)
{
	op_report_clear(&tree->report);
	op_table_clear(&tree->nodes);
	op_vector_clear(&tree->tallies);
	op_vector_clear(&tree->branches);
}
