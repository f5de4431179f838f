#include "pp/top/top_view.h"

#include <xxhash.h>

uint32_t top_axis_dimensions(enum top_axis axis)
{
	static const uint32_t dimensions[TOP_AXES] = {
		[TOP_PROCESS] = OP_DIMENSION_TGID | OP_DIMENSION_TID |
				OP_DIMENSION_COMM,
		[TOP_THREAD] = OP_DIMENSION_TID | OP_DIMENSION_COMM,
		[TOP_CGROUP] = OP_DIMENSION_CGROUP,
	};

	return dimensions[axis];
}

static uint64_t hash(const struct op_profile *profile, op_string string,
		     uint64_t seed)
{
	const char *text = op_profile_text(profile, string);

	return XXH3_64bits_withSeed(text, strlen(text), seed) ?: 1;
}

uint64_t top_function_key(const struct top_view *view, struct op_place place)
{
	return hash(&view->selection.profile, place.name,
		    view->image_keys[place.image] + place.start +
			    place.bounded);
}

uint64_t top_task_key(const struct op_profile *profile,
		      const struct op_task *task, enum top_axis axis)
{
	uint32_t application = task->key.application;

	if (axis == TOP_CGROUP)
		return hash(profile, task->key.cgroup, 0);
	if (axis == TOP_THREAD)
		return hash(profile, task->key.comm, task->key.tid);
	/* Where pids were summed over, the name stands for the process. */
	if (application == OP_NONE || task->key.tgid == OP_NONE)
		return hash(profile, task->key.comm, task->key.tgid);
	return hash(profile, profile->images.items[application].key.path,
		    task->key.tgid);
}

static struct op_error *find_image_keys(struct top_view *view)
{
	const struct op_profile *profile = &view->selection.profile;

	view->image_keys = calloc(profile->images.count + 1, sizeof(uint64_t));
	if (!view->image_keys)
		return op_error_nomem();
	for (size_t i = 0; i < profile->images.count; i++) {
		const struct op_image_info *image =
			&profile->images.items[op_image_principal(profile, i)];

		view->image_keys[i] =
			hash(profile, image->key.path,
			     hash(profile, image->key.id, image->key.owner));
	}
	return NULL;
}

static bool is_in_scope(const struct op_profile *profile,
			const struct op_task *task,
			const struct top_scope *scope)
{
	for (int axis = TOP_PROCESS; axis < TOP_AXES; axis++)
		if (scope->keys[axis] &&
		    scope->keys[axis] != top_task_key(profile, task, axis))
			return false;
	return true;
}

static void add_count(struct top_view *view, const struct op_count *count,
		      bool task_is_chosen, uint64_t image_key)
{
	struct op_profile *profile = &view->selection.profile;
	const struct op_frame *frame = op_count_frame(profile, count);
	struct op_tally tally = { count->samples, count->weight };

	op_tally_add(&view->all, tally);
	if (!op_frame_is_named(profile, frame))
		op_tally_add(&view->unnamed, tally);
	if (!task_is_chosen ||
	    (image_key && image_key != view->image_keys[frame->key.image]))
		return;
	op_tally_add(&view->whole, tally);
	profile->counts.items[profile->counts.count++] = *count;
}

struct op_error *top_view_open(struct top_view *view,
			       const struct op_selection *selection,
			       uint32_t event, const struct top_scope *scope)
{
	const struct op_profile *from = &selection->profile;
	struct op_profile *profile = &view->selection.profile;
	op_auto(free) bool *chosen = calloc(from->tasks.count + 1, 1);

	view->selection = *selection;
	view->selection.merge = OP_MERGE_ALL;
	memset(&profile->counts, 0, sizeof(profile->counts));
	if (!chosen)
		return op_error_nomem();
	OP_TRY(find_image_keys(view));
	OP_TRY(op_vector_reserve(&profile->counts, from->counts.count + 1));
	for (size_t i = 0; i < from->tasks.count; i++)
		chosen[i] = is_in_scope(from, &from->tasks.items[i], scope);
	op_for_each (count, &from->counts)
		if (count->key.event == event)
			add_count(view, count, chosen[count->key.task],
				  scope->keys[TOP_IMAGE]);
	return NULL;
}

void top_view_clear(struct top_view *view)
{
	op_table_clear(&view->selection.profile.counts);
	free(op_take(&view->image_keys));
}
