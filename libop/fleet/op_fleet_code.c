#include "libop/fleet/op_fleet_code.h"

#include "libop/fleet/op_fleet_schema.h"
#include "libutil/op_both.h"

#define FUNCTION_COLUMNS "image, name, start, size, ticket"
#define FUNCTION_TYPES "8 8s888"
/* A function whose image is still a position among the images' ids. */
struct function {
	struct op_function function;
	uint32_t row; /* in the profile; OP_NONE for code outside functions */
	bool lacks_addresses;
};

OP_DEFINE_VECTOR(functions, struct function);

void op_fleet_code_clear(struct op_fleet_code *code)
{
	op_drop_fleet_ids(&code->stacks);
	op_drop_fleet_ids(&code->functions);
	op_drop_fleet_ids(&code->images);
	op_drop_fleet_ids(&code->costliest);
	op_vector_clear(&code->nodes);
}

struct op_error *op_fleet_add_node(struct op_fleet_code *code, uint32_t caller,
				   uint64_t function, uint64_t displacement,
				   uint32_t *ret)
{
	struct op_fleet_node node = { displacement, 0, caller };

	if (code->nodes.count >= OP_NONE)
		return op_error_nomem();
	OP_TRY(op_fleet_need(&code->functions, function, &node.function));
	*ret = code->nodes.count;
	return op_vector_push(&code->nodes, node);
}

/* One row of a reply. */
struct path {
	uint64_t id;
	struct op_reader functions, displacements;
};

static int compare_bytes(struct op_reader a, struct op_reader b)
{
	size_t left = op_reader_left(&a), right = op_reader_left(&b);

	return (left && right ? memcmp(a.at, b.at, OP_MIN(left, right)) : 0) ?:
		       OP_COMPARE(left, right);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	return compare_bytes(a->functions, b->functions) ?:
		       compare_bytes(a->displacements, b->displacements);
}

static bool node_is(const struct op_fleet_code *code, uint32_t position,
		    uint64_t function, uint64_t displacement)
{
	const struct op_fleet_node *node = &code->nodes.items[position];

	return node->displacement == displacement &&
	       code->functions.list.items[node->function].key == function;
}

/* It shares what it can of the path before it, whose nodes @trail holds. */
static struct op_error *add_path(struct op_fleet_code *code, struct path path,
				 bool addresses, struct op_numbers *trail)
{
	uint32_t position = 0, node = OP_NONE;

	for (size_t depth = 0; op_reader_left(&path.functions); depth++) {
		uint64_t function = op_read_uint(&path.functions, 8);
		uint64_t displacement =
			addresses || function & OP_FLEET_UNNAMED ?
				op_read_uint(&path.displacements, 8) :
				0;

		if (depth < trail->count && node_is(code, trail->items[depth],
						    function, displacement)) {
			node = trail->items[depth];
			continue;
		}
		OP_TRY(op_fleet_add_node(code, node, function, displacement,
					 &node));
		trail->count = depth;
		OP_TRY(op_vector_push(trail, node));
	}
	OP_TRY(op_fleet_need(&code->stacks, path.id, &position));
	code->stacks.list.items[position].row = node;
	return NULL;
}

OP_DEFINE_VECTOR(paths, struct path);

static struct op_error *sort_paths(void *context)
{
	op_vector_sort((struct paths *)context, compare_paths);
	return NULL;
}

static struct op_error *add_merged(struct op_fleet_code *code,
				   const struct paths *a, const struct paths *b,
				   bool addresses)
{
	op_auto(vector) struct op_numbers trail = {};

	for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
		bool from_a = j == b->count ||
			      (i < a->count &&
			       compare_paths(&a->items[i], &b->items[j]) <= 0);

		OP_TRY(add_path(code, from_a ? a->items[i++] : b->items[j++],
				addresses, &trail));
	}
	return NULL;
}

/* Sorting beats hashing each frame, and reports walk faster after it. */
static struct op_error *add_paths(struct op_fleet_code *code,
				  struct op_reply *reply, bool addresses)
{
	op_auto(vector) struct paths first = {}, second = {};

	while (op_reply_next(reply)) {
		struct paths *half =
			first.count < reply->rows / 2 ? &first : &second;
		struct path path = { .id = op_reply_uint(reply, 8) };

		path.functions = op_reply_array(reply, 8);
		path.displacements = op_reply_array(reply, 8);
		OP_TRY(op_vector_push(half, path));
	}
	OP_TRY(op_run_both(sort_paths, &first, &second));
	return add_merged(code, &first, &second, addresses);
}

struct op_error *op_fleet_read_stacks(const struct op_fleet_scope *scope,
				      bool addresses,
				      struct op_fleet_code *code)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(op_fleet_ask_for(
		scope, "stacks",
		addresses ?
			"functions, displacements" :
			"functions, arrayFilter((d, f) -> bitAnd(f, 1) = 1, "
			"displacements, functions)",
		"8[8[8", &code->stacks, &reply));
	OP_TRY(add_paths(code, &reply, addresses));
	return op_fleet_require(scope, "stacks", &code->stacks);
}

static bool lacks_addresses(struct op_fleet_code *code, uint64_t function)
{
	return code->only_costliest && !(function & OP_FLEET_UNNAMED) &&
	       !op_table_find(&code->costliest.list, &function);
}

static struct op_error *add_functions(struct op_fleet_code *code,
				      struct op_reply *reply,
				      struct op_profile *profile,
				      struct functions *functions)
{
	while (op_reply_next(reply)) {
		struct op_function found = {};
		uint64_t id = op_reply_uint(reply, 8);
		uint32_t position = 0;

		OP_TRY(op_fleet_need(&code->functions, id, &position));
		code->functions.list.items[position].row = functions->count;
		OP_TRY(op_fleet_need(&code->images, op_reply_uint(reply, 8),
				     &found.key.image));
		OP_TRY(op_reply_intern(reply, &profile->strings,
				       &found.key.name));
		found.key.start = op_reply_uint(reply, 8);
		found.key.size = op_reply_uint(reply, 8);
		found.key.ticket = op_reply_uint(reply, 8);
		OP_TRY(op_vector_push(
			functions,
			(struct function){ found, OP_NONE,
					   lacks_addresses(code, id) }));
	}
	return NULL;
}

/* A JIT compiler may have told the name on any later day. */
static struct op_error *ask_for_redeemers(const struct op_fleet_scope *scope,
					  const struct functions *functions,
					  struct op_reply *ret)
{
	op_auto(vector) struct op_ids tickets = {};
	op_auto(sql) struct op_sql sql = {};

	op_for_each (known, functions)
		if (known->function.key.ticket && !known->function.key.name)
			OP_TRY(op_vector_push(&tickets,
					      known->function.key.ticket));
	op_sql_add(&sql, "id, " FUNCTION_COLUMNS " FROM ");
	op_fleet_add_names(scope, &sql, "functions");
	op_sql_add(&sql, " AND name != '' AND ticket");
	return op_fleet_look_up(scope, FUNCTION_TYPES, &sql, &tickets,
				"LIMIT 1 BY id", ret);
}

static struct op_error *intern_functions(const struct op_fleet_code *code,
					 struct functions *functions,
					 struct op_profile *profile)
{
	op_for_each (known, functions) {
		struct op_function *function = &known->function;

		function->key.image =
			code->images.list.items[function->key.image].row;
		if (function->key.name || function->key.size ||
		    function->key.ticket)
			OP_TRY(op_table_intern(&profile->functions, function,
					       &known->row));
	}
	return NULL;
}

static struct op_error *add_stacks(const struct op_fleet_code *code,
				   const struct functions *functions,
				   struct op_profile *profile)
{
	if (!functions->count)
		return NULL;
	OP_TRY(op_vector_reserve(&profile->stacks, code->nodes.count));
	op_for_each (node, &code->nodes) {
		const struct function *in =
			&functions->items[code->functions.list
						  .items[node->function]
						  .row];
		uint64_t address = in->function.key.start + node->displacement;
		struct op_frame frame = {
			{ in->function.key.image, in->row,
			  in->lacks_addresses ? OP_FLEET_NO_ADDRESS : address }
		};
		struct op_stack stack = { .key.caller = node->caller };

		OP_TRY(op_table_intern(&profile->frames, &frame,
				       &stack.key.frame));
		profile->stacks.items[profile->stacks.count++] = stack;
	}
	return NULL;
}

struct op_error *op_fleet_read_code(const struct op_fleet_scope *scope,
				    struct op_fleet_code *code,
				    struct op_profile *profile)
{
	op_auto(reply) struct op_reply needed = {}, redeemers = {};
	op_auto(vector) struct functions functions = {};
	struct op_fleet_scope later = *scope;

	OP_TRY(op_fleet_ask_for(scope, "functions", FUNCTION_COLUMNS,
				FUNCTION_TYPES, &code->functions, &needed));
	OP_TRY(add_functions(code, &needed, profile, &functions));
	OP_TRY(op_fleet_require(scope, "functions", &code->functions));
	later.last_day = OP_FLEET_LAST_DAY;
	OP_TRY(ask_for_redeemers(&later, &functions, &redeemers));
	OP_TRY(add_functions(code, &redeemers, profile, &functions));
	OP_TRY(op_fleet_read_images(redeemers.rows ? &later : scope,
				    &code->images, profile));
	OP_TRY(intern_functions(code, &functions, profile));
	return add_stacks(code, &functions, profile);
}
