#include "libop/query/op_folded_costs.h"

#include "libop/query/op_stack_walk.h"

static uint64_t one_group(const void *context, const struct op_count *count)
{
	(void)context;
	(void)count;
	return 0;
}

/* Threads' names are left out, as two builds of a program may differ in them.
 */
struct op_error *op_fold_costs(const struct op_comparison *comparison,
			       struct op_folded_costs *folded)
{
	const struct op_profile *profile = comparison->profile;
	const struct op_pairing *pairing = &comparison->pairing;
	op_auto(stack_walk) struct op_stack_walk walk = {};
	op_auto(free) uint32_t *path = op_walk_levels(profile);

	folded->own = calloc(profile->stacks.count + 1, sizeof(*folded->own));
	if (!path || !folded->own)
		return op_error_nomem();
	path[0] = OP_NONE;
	OP_TRY(op_stack_walk_start(&walk, profile, one_group, NULL));
	while (op_stack_walk_next(&walk)) {
		for (size_t i = walk.shared; i < walk.depth; i++) {
			uint32_t pair = op_pair_of(
				pairing, profile,
				&profile->frames
					 .items[op_walk_frame(&walk, i)]);
			struct op_folded_node node = {
				.key = { path[i],
					 pairing->pairs.items[pair].symbol }
			};

			OP_TRY(op_table_intern(&folded->nodes, &node,
					       &path[i + 1]));
		}
		enum op_side side =
			op_count_trial(comparison, walk.count)->side;

		folded->own[path[walk.depth]][side] +=
			op_count_cost(comparison, walk.count);
	}
	return NULL;
}

void op_folded_costs_clear(struct op_folded_costs *folded)
{
	op_table_clear(&folded->nodes);
	free(op_take(&folded->own));
}
