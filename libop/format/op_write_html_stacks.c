#include "libop/format/op_write_html_stacks.h"

#include "libop/query/op_stack_walk.h"
#include "libutil/op_progress.h"

struct node {
	struct {
		uint32_t parent; /* a lower position; the root's is itself */
		uint32_t function; /* its row */
	} key;
	uint32_t size; /* with all below it */
	uint32_t row, depth;
};

struct tree {
	OP_TABLE(struct node) nodes;
	uint32_t *function_of_comm; /* by string; 0, the root, for none */
};

static void op_drop_tree(struct tree *tree)
{
	op_table_clear(&tree->nodes);
	free(tree->function_of_comm);
}

static struct op_error *add_thread(struct op_html_stacks *stacks,
				   const char *name)
{
	return op_vector_push(
		&stacks->functions,
		(struct op_html_function){
			.name = name, .image = "", .kind = OP_HTML_THREAD });
}

struct op_error *op_html_stacks_start(struct op_html_stacks *stacks,
				      const struct op_profile *profile)
{
	stacks->profile = profile;
	stacks->function_of_place =
		calloc(op_place_count(profile) + 1, sizeof(uint32_t));
	stacks->node_of_count =
		calloc(profile->counts.count + 1, sizeof(uint32_t));
	if (!stacks->function_of_place || !stacks->node_of_count)
		return op_error_nomem();
	return add_thread(stacks, ""); /* the root, which sorts first */
}

void op_html_stacks_clear(struct op_html_stacks *stacks)
{
	op_labels_clear(&stacks->labels);
	op_vector_clear(&stacks->functions);
	free(op_take(&stacks->function_of_place));
	free(op_take(&stacks->node_of_count));
}

enum op_html_kind op_html_kind_of(const struct op_profile *profile,
				  const struct op_frame *frame)
{
	const struct op_image_info *image =
		&profile->images.items[frame->key.image];

	if (image->key.kind == OP_IMAGE_MARKER)
		return OP_HTML_MARKER;
	if (!op_frame_is_named(profile, frame))
		return OP_HTML_UNNAMED;
	if (op_image_is_kernel(image))
		return OP_HTML_KERNEL;
	return image->key.kind == OP_IMAGE_JIT ? OP_HTML_JIT : OP_HTML_USER;
}

/* Add a function, still without a name, and its symbol for each used place. */
static struct op_error *list_places(struct op_html_stacks *stacks,
				    struct op_symbol_labels *symbols)
{
	const struct op_profile *profile = stacks->profile;
	op_auto(vector) struct op_numbers used = {};

	OP_TRY(op_used_frames(profile, true, &used));
	op_for_each (position, &used) {
		const struct op_frame *frame =
			&profile->frames.items[*position];
		uint32_t place = op_place_number(profile, frame);

		if (stacks->function_of_place[place])
			continue;
		struct op_html_function function = { .kind = op_html_kind_of(
							     profile, frame) };
		struct op_symbol_label symbol = {
			op_place_of(&stacks->labels, frame), NULL
		};

		stacks->function_of_place[place] = stacks->functions.count;
		stacks->labels.images[symbol.place.image].shown = true;
		OP_TRY(op_vector_push(&stacks->functions, function));
		OP_TRY(op_vector_push(symbols, symbol));
	}
	return NULL;
}

struct op_error *op_html_stacks_name(struct op_html_stacks *stacks,
				     struct op_label_style style)
{
	op_auto(vector) struct op_symbol_labels symbols = {};
	size_t next = stacks->functions.count;

	OP_TRY(op_labels_init(&stacks->labels, stacks->profile, style));
	OP_TRY(list_places(stacks, &symbols));
	OP_TRY(op_label_images(&stacks->labels));
	OP_TRY(op_label_symbols(&stacks->labels, &symbols));
	op_for_each (symbol, &symbols) {
		struct op_html_function *function =
			&stacks->functions.items[next++];

		function->name = symbol->label;
		function->image =
			op_image_label(&stacks->labels, symbol->place.image);
	}
	return NULL;
}

static op_string comm_of(const struct op_profile *profile,
			 const struct op_count *count)
{
	return profile->tasks.items[count->key.task].key.comm;
}

static uint64_t group_of(const void *profile, const struct op_count *count)
{
	return comm_of(profile, count);
}

static struct op_error *add_threads(struct op_html_stacks *stacks,
				    struct tree *tree)
{
	const struct op_profile *profile = stacks->profile;

	op_for_each (count, &profile->counts) {
		op_string comm = comm_of(profile, count);

		if (tree->function_of_comm[comm])
			continue;
		tree->function_of_comm[comm] = stacks->functions.count;
		OP_TRY(add_thread(stacks,
				  comm ? op_profile_text(profile, comm) :
					 "[unknown]"));
	}
	return NULL;
}

static int by_name(const void *left, const void *right, void *functions)
{
	const struct op_html_function *all = functions;
	const struct op_html_function *a = &all[*(const uint32_t *)left];
	const struct op_html_function *b = &all[*(const uint32_t *)right];

	return strcmp(a->name, b->name)		    ?:
		       strcmp(a->image, b->image)   ?:
		       OP_COMPARE(a->kind, b->kind) ?:
		       OP_COMPARE(a->identity, b->identity);
}

/* In this order names compress best, and the page need not sort callees. */
static struct op_error *add_functions(struct op_html_stacks *stacks,
				      struct op_html_data *data)
{
	struct op_html_table *table =
		op_html_table(data, "functions", "name$ image$ kind");
	struct op_html_function *functions = stacks->functions.items;
	size_t count = stacks->functions.count;
	op_auto(free) uint32_t *order = calloc(count, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_name, functions);
	for (size_t i = 0, rows = 0; i < count; i++) {
		struct op_html_function *function = &functions[order[i]];

		if (!i || by_name(&order[i - 1], &order[i], functions)) {
			op_html_text(table, function->name);
			op_html_text(table, function->image);
			op_html_number(table, function->kind);
			rows++;
		}
		function->row = rows - 1;
	}
	return NULL;
}

/* Set @path[1] to the child of @path[0] for the row @function. */
static struct op_error *descend(struct tree *tree, uint32_t *path,
				uint32_t function)
{
	struct node node = { .key = { path[0], function }, .size = 1 };

	return op_table_intern(&tree->nodes, &node, &path[1]);
}

/* @path holds the node of the thread's name, and then that of each frame. */
static struct op_error *grow_path(const struct op_html_stacks *stacks,
				  const struct op_stack_walk *walk,
				  struct tree *tree, uint32_t *path)
{
	const struct op_profile *profile = stacks->profile;

	if (!walk->shared) {
		uint32_t thread =
			tree->function_of_comm[comm_of(profile, walk->count)];
		uint32_t top[2] = {};

		OP_TRY(descend(tree, top, stacks->functions.items[thread].row));
		path[0] = top[1];
	}
	for (size_t i = walk->shared; i < walk->depth; i++) {
		const struct op_frame *frame =
			&profile->frames.items[op_walk_frame(walk, i)];

		OP_TRY(descend(tree, &path[i],
			       op_html_function_row(stacks, frame)));
	}
	return NULL;
}

static struct op_error *grow_tree(struct op_html_stacks *stacks,
				  struct tree *tree)
{
	const struct op_profile *profile = stacks->profile;
	op_auto(stack_walk) struct op_stack_walk walk = {};
	op_auto(free) uint32_t *path = op_walk_levels(profile);
	op_auto(progress) struct op_progress progress =
		op_progress_begin("Merging stacks", profile->counts.count);

	if (!path)
		return op_error_nomem();
	OP_TRY(op_vector_push(&tree->nodes, (struct node){ .size = 1 }));
	OP_TRY(op_stack_walk_start(&walk, profile, group_of, profile));
	while (op_stack_walk_next(&walk)) {
		OP_TRY(grow_path(stacks, &walk, tree, path));
		stacks->node_of_count[walk.count - profile->counts.items] =
			path[walk.depth];
		op_progress_update(&progress, walk.next);
	}
	return NULL;
}

/* Give each node its row, depth first and with siblings in order of name. */
static struct op_error *number_nodes(struct node *nodes, size_t count,
				     struct op_sort_entry *order)
{
	op_auto(free) uint32_t *taken = calloc(count, sizeof(*taken));

	if (!taken)
		return op_error_nomem();
	for (size_t i = count - 1; i; i--) {
		nodes[nodes[i].key.parent].size += nodes[i].size;
		order[i] = (struct op_sort_entry){ nodes[i].key.function, i };
	}
	OP_TRY(op_sort(order + 1, count - 1));
	for (size_t i = 1; i < count; i++) {
		struct node *node = &nodes[order[i].item];

		node->row = 1 + taken[node->key.parent];
		taken[node->key.parent] += node->size;
	}
	for (size_t i = 1; i < count; i++) {
		nodes[i].row += nodes[nodes[i].key.parent].row;
		nodes[i].depth = nodes[nodes[i].key.parent].depth + 1;
	}
	return NULL;
}

static struct op_error *add_nodes(struct tree *tree, struct op_html_data *data)
{
	/* "up": how much higher it is than a child of the one before. */
	struct op_html_table *table = op_html_table(data, "nodes", "up fn");
	struct node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count;
	op_auto(free) struct op_sort_entry *order =
		calloc(count, sizeof(*order));

	if (!order)
		return op_error_nomem();
	OP_TRY(number_nodes(nodes, count, order));
	for (size_t i = 0; i < count; i++)
		order[nodes[i].row].item = i;
	for (size_t i = 0, below = 0; i < count; i++) {
		const struct node *node = &nodes[order[i].item];

		op_html_number(table, below - node->depth);
		op_html_number(table, node->key.function);
		below = node->depth + 1;
	}
	return NULL;
}

struct op_error *op_html_stacks_add(struct op_html_stacks *stacks,
				    struct op_html_data *data)
{
	const struct op_profile *profile = stacks->profile;
	op_auto(tree) struct tree tree = {
		.function_of_comm = calloc(profile->strings.starts.count + 1,
					   sizeof(uint32_t))
	};

	if (!tree.function_of_comm)
		return op_error_nomem();
	OP_TRY(add_threads(stacks, &tree));
	OP_TRY(add_functions(stacks, data));
	OP_TRY(grow_tree(stacks, &tree));
	OP_TRY(add_nodes(&tree, data));
	for (size_t i = 0; i < profile->counts.count; i++)
		stacks->node_of_count[i] =
			tree.nodes.items[stacks->node_of_count[i]].row;
	return NULL;
}
