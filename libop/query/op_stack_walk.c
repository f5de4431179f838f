#include "libop/query/op_stack_walk.h"

/*
 * Any order gives the right sums. That of the stacks is a fast one, since each
 * segment stores its tree depth first.
 */
struct op_error *op_stack_walk_start(struct op_stack_walk *walk,
				     const struct op_profile *profile,
				     op_count_group *group_of,
				     const void *context)
{
	const struct op_count *counts = profile->counts.items;
	size_t count = profile->counts.count;

	walk->profile = profile;
	walk->order = calloc(count + 1, sizeof(*walk->order));
	walk->path = op_walk_levels(profile);
	walk->on_path = calloc(profile->stacks.count + 1, sizeof(bool));
	if (!walk->order || !walk->path || !walk->on_path)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		walk->order[i] =
			(struct op_sort_entry){ counts[i].key.stack, i };
	OP_TRY(op_sort(walk->order, count));
	for (size_t i = 0; i < count; i++)
		walk->order[i].key =
			group_of(context, &counts[walk->order[i].item]);
	return op_sort(walk->order, count);
}

/* Shorten the path until it ends at @stack, or is empty. */
static void return_to(struct op_stack_walk *walk, uint32_t stack)
{
	while (walk->depth && walk->path[walk->depth - 1] != stack)
		walk->on_path[walk->path[--walk->depth]] = false;
}

bool op_stack_walk_next(struct op_stack_walk *walk)
{
	const struct op_stack *stacks = walk->profile->stacks.items;
	const struct op_sort_entry *entry = &walk->order[walk->next];

	if (walk->next == walk->profile->counts.count)
		return false;
	if (!walk->next++ || entry->key != entry[-1].key) {
		return_to(walk, OP_NONE);
		walk->group++;
	}
	walk->count = &walk->profile->counts.items[entry->item];
	uint32_t at = walk->count->key.stack;
	size_t fresh = 0;

	for (; at != OP_NONE && !walk->on_path[at]; at = stacks[at].key.caller)
		fresh++;
	return_to(walk, at);
	walk->shared = walk->depth;
	walk->depth += fresh;
	for (at = walk->count->key.stack; fresh--; at = stacks[at].key.caller) {
		walk->path[walk->shared + fresh] = at;
		walk->on_path[at] = true;
	}
	return true;
}

void op_stack_walk_clear(struct op_stack_walk *walk)
{
	free(op_take(&walk->order));
	free(op_take(&walk->path));
	free(op_take(&walk->on_path));
}
