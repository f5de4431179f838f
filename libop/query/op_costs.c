#include "libop/query/op_costs.h"

#include "libop/query/op_stack_walk.h"

static uint32_t function_of(const struct op_locations *locations,
			    uint32_t stack)
{
	return locations->list.items[op_location_of_stack(locations, stack)]
		.function;
}

static uint64_t one_group(const void *context, const struct op_count *count)
{
	(void)context;
	(void)count;
	return 0;
}

/* Mark the stacks whose function is also among their callers. */
static struct op_error *mark_recursion(const struct op_locations *locations,
				       bool *recursive)
{
	op_auto(stack_walk) struct op_stack_walk walk = {};
	/* Where each function was last seen to be outermost; it may be stale.
	 */
	op_auto(free) uint32_t *levels =
		calloc(locations->functions.count + 1, sizeof(*levels));

	if (!levels)
		return op_error_nomem();
	OP_TRY(op_stack_walk_start(&walk, locations->profile, one_group, NULL));
	while (op_stack_walk_next(&walk)) {
		for (size_t i = walk.shared; i < walk.depth; i++) {
			uint32_t stack = walk.path[i];
			uint32_t function = function_of(locations, stack);
			uint32_t level = levels[function];

			recursive[stack] =
				level < i &&
				function_of(locations, walk.path[level]) ==
					function;
			if (!recursive[stack])
				levels[function] = i;
		}
	}
	return NULL;
}

static struct op_error *add_cost(struct op_costs *costs, struct op_cost cost)
{
	struct op_cost empty = { .key = cost.key };
	uint32_t row = 0;

	OP_TRY(op_table_intern(&costs->list, &empty, &row));
	op_tally_add(&costs->list.items[row].tally, cost.tally);
	costs->list.items[row].calls += cost.calls;
	return NULL;
}

static struct op_error *add_own_costs(const struct op_locations *locations,
				      uint32_t event, struct op_tally *totals,
				      struct op_costs *costs)
{
	op_for_each (count, &locations->profile->counts) {
		struct op_cost own = {
			.key = { op_location_of_stack(locations,
						      count->key.stack),
				 OP_NONE, event },
			.tally = { count->samples, count->weight },
		};

		if (op_event_of_count(locations, count) != event)
			continue;
		op_tally_add(&totals[count->key.stack], own.tally);
		OP_TRY(add_cost(costs, own));
	}
	return NULL;
}

static struct op_error *add_event(const struct op_locations *locations,
				  uint32_t event, const bool *recursive,
				  struct op_costs *costs)
{
	const struct op_profile *profile = locations->profile;
	op_auto(free) struct op_tally *totals =
		calloc(profile->stacks.count + 1, sizeof(*totals));

	if (!totals)
		return op_error_nomem();
	OP_TRY(add_own_costs(locations, event, totals, costs));
	for (size_t i = profile->stacks.count; i--;) {
		uint32_t caller = profile->stacks.items[i].key.caller;

		if (!totals[i].samples)
			continue;
		struct op_cost call = {
			{ OP_NONE, function_of(locations, i), event },
			recursive[i] ? (struct op_tally){} : totals[i],
			totals[i].samples
		};

		if (caller != OP_NONE) {
			call.key.location =
				op_location_of_stack(locations, caller);
			op_tally_add(&totals[caller], totals[i]);
		}
		OP_TRY(add_cost(costs, call));
	}
	return NULL;
}

struct op_error *op_costs_find(const struct op_locations *locations,
			       struct op_costs *costs)
{
	op_auto(free) bool *recursive =
		calloc(locations->profile->stacks.count + 1, sizeof(bool));

	if (!recursive)
		return op_error_nomem();
	OP_TRY(mark_recursion(locations, recursive));
	for (size_t event = 0; event < locations->events.count; event++)
		OP_TRY(add_event(locations, event, recursive, costs));
	return NULL;
}
