#include "libop/query/op_folded.h"

#include "libop/query/op_images.h"
#include "libop/query/op_stack_walk.h"

static struct op_error *require_one_event(const struct op_profile *profile)
{
	const struct op_event_info *events = profile->events.items;

	op_for_each (count, &profile->counts) {
		op_string first =
			events[profile->counts.items->key.event].key.name;
		op_string name = events[count->key.event].key.name;

		if (name != first)
			return op_error_hint(
				op_error_new(
					OP_ERROR_USAGE,
					"folded stacks cannot hold both %s and %s",
					op_profile_text(profile, first),
					op_profile_text(profile, name)),
				"choose one with event:%s",
				op_profile_text(profile, first));
	}
	return NULL;
}

/* Set the @names, by op_place_number(), of the functions on any stack. */
static struct op_error *name_places(const struct op_profile *profile,
				    struct op_label_style style,
				    struct op_strings *pool, op_string *names)
{
	op_auto(labels) struct op_labels labels = {};
	op_auto(vector) struct op_numbers used = {}, places = {};
	op_auto(vector) struct op_symbol_labels symbols = {};

	OP_TRY(op_labels_init(&labels, profile, style));
	OP_TRY(op_used_frames(profile, true, &used));
	op_for_each (position, &used) {
		const struct op_frame *frame =
			&profile->frames.items[*position];
		uint32_t place = op_place_number(profile, frame);
		struct op_symbol_label symbol = { op_place_of(&labels, frame),
						  NULL };

		if (names[place])
			continue;
		names[place] = OP_NONE;
		OP_TRY(op_vector_push(&places, place));
		OP_TRY(op_vector_push(&symbols, symbol));
	}
	OP_TRY(op_label_symbols(&labels, &symbols));
	for (size_t i = 0; i < places.count; i++)
		OP_TRY(op_strings_intern(pool, symbols.items[i].label,
					 &names[places.items[i]]));
	return NULL;
}

/* What comes before the frames of a stack. */
struct roots {
	const struct op_profile *profile;
	const struct op_groups *groups; /* or NULL */
};

/* The groups' counts lie in their order. */
static uint32_t group_of(const struct roots *roots,
			 const struct op_count *count)
{
	size_t position = count - roots->profile->counts.items;
	size_t low = 0, high = roots->groups ? roots->groups->list.count : 0;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (roots->groups->list.items[middle].first_count <= position)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static op_string comm_of(const struct roots *roots,
			 const struct op_count *count)
{
	return roots->profile->tasks.items[count->key.task].key.comm;
}

static uint64_t root_of(const void *roots, const struct op_count *count)
{
	return (uint64_t)group_of(roots, count) << 32 | comm_of(roots, count);
}

static struct op_error *find_child(struct op_folded *folded, uint32_t parent,
				   op_string name, uint32_t *ret)
{
	struct op_folded_node node = { .key = { parent, name } };

	return op_table_intern(&folded->nodes, &node, ret);
}

/* Move *@node down to its child called @text. */
static struct op_error *descend(struct op_folded *folded, const char *text,
				uint32_t *node)
{
	op_string name = 0;

	OP_TRY(op_strings_intern(&folded->names, text, &name));
	return find_child(folded, *node, name, node);
}

static struct op_error *find_root(struct op_folded *folded,
				  const struct roots *roots,
				  const struct op_count *count, uint32_t *node)
{
	const struct op_groups *groups = roots->groups;
	const char *comm =
		op_profile_text(roots->profile, comm_of(roots, count));
	uint32_t group = group_of(roots, count);

	*node = OP_NONE;
	for (size_t i = 0; groups && i < groups->by.count; i++)
		OP_TRY(descend(
			folded,
			op_group_label(groups, &groups->list.items[group], i),
			node));
	if (groups && op_grouping_find(&groups->by, OP_DIMENSION_COMM) >= 0)
		return NULL;
	return descend(folded, *comm ? comm : "[unknown]", node);
}

/* @path holds the node of the thread's name, and then that of each frame. */
static struct op_error *fold_count(struct op_folded *folded,
				   const struct op_stack_walk *walk,
				   const op_string *names, uint32_t *path)
{
	const struct op_profile *profile = walk->profile;
	struct op_tally tally = { walk->count->samples, walk->count->weight };

	for (size_t i = walk->shared; i < walk->depth; i++) {
		const struct op_frame *frame =
			&profile->frames.items[op_walk_frame(walk, i)];

		OP_TRY(find_child(folded, path[i],
				  names[op_place_number(profile, frame)],
				  &path[i + 1]));
	}
	op_tally_add(&folded->nodes.items[path[walk->depth]].own, tally);
	op_tally_add(&folded->total, tally);
	return NULL;
}

struct op_error *op_fold_groups(const struct op_profile *profile,
				const struct op_groups *groups,
				struct op_label_style style,
				struct op_folded *folded)
{
	const struct roots roots = { profile, groups };
	op_auto(stack_walk) struct op_stack_walk walk = {};
	op_auto(free) uint32_t *path = op_walk_levels(profile);
	op_auto(free) op_string *names =
		calloc(op_place_count(profile) + 1, sizeof(*names));

	if (!names || !path)
		return op_error_nomem();
	OP_TRY(require_one_event(profile));
	OP_TRY(name_places(profile, style, &folded->names, names));
	OP_TRY(op_stack_walk_start(&walk, profile, root_of, &roots));
	while (op_stack_walk_next(&walk)) {
		if (!walk.shared)
			OP_TRY(find_root(folded, &roots, walk.count, path));
		OP_TRY(fold_count(folded, &walk, names, path));
	}
	return NULL;
}

struct op_error *op_fold(const struct op_profile *profile,
			 struct op_label_style style, struct op_folded *folded)
{
	return op_fold_groups(profile, NULL, style, folded);
}

void op_folded_clear(struct op_folded *folded)
{
	op_table_clear(&folded->nodes);
	op_strings_clear(&folded->names);
}
