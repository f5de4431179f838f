#include "libop/query/op_filter.h"

#include "libop/query/op_images.h"
#include "libop/query/op_task_filter.h"

/* Each event, task and image is judged once, so a count costs little. */
struct verdicts {
	bool *events, *tasks;
	uint8_t *images; /* a bit for each enum op_image_tag that matches */
	uint32_t *principals;
};

static void op_drop_verdicts(struct verdicts *verdicts)
{
	free(verdicts->events);
	free(verdicts->tasks);
	free(verdicts->images);
	free(verdicts->principals);
}

uint32_t op_filter_dimensions(const struct op_spec *spec)
{
	return (spec->numbers[OP_TAG_CPU].count ? OP_DIMENSION_CPU : 0) |
	       (spec->numbers[OP_TAG_TGID].count ? OP_DIMENSION_TGID : 0) |
	       (spec->numbers[OP_TAG_TID].count ? OP_DIMENSION_TID : 0) |
	       (spec->texts[OP_TAG_COMM].count ? OP_DIMENSION_COMM : 0) |
	       (spec->texts[OP_TAG_CGROUP].count ||
				spec->texts[OP_TAG_CONTAINER].count ?
			OP_DIMENSION_CGROUP :
			0);
}

static bool allows_number(const struct op_values *values, uint64_t number)
{
	op_for_each (value, values)
		if (*value == number)
			return true;
	return !values->count;
}

static bool allows_event_name(const struct op_texts *names, const char *name)
{
	op_for_each (allowed, names)
		if (!strcasecmp(*allowed, name) || !strcmp(*allowed, "all"))
			return true;
	return !names->count;
}

bool op_filter_event(const struct op_spec *spec,
		     const struct op_profile *profile,
		     const struct op_event_info *event)
{
	/* The events that it sums have been judged. */
	if (event->key.flags & OP_EVENT_ELAPSED)
		return true;
	return allows_event_name(&spec->texts[OP_TAG_EVENT],
				 op_profile_text(profile, event->key.name)) &&
	       allows_number(&spec->numbers[OP_TAG_COUNT], event->key.period) &&
	       allows_number(&spec->numbers[OP_TAG_UNIT_MASK],
			     event->key.unit_mask);
}

static bool allows_task(const struct op_spec *spec,
			const struct op_profile *profile,
			const struct op_task *task)
{
	op_string host = profile->runs.items[task->key.run].host;

	return op_allows_name(&spec->texts[OP_TAG_HOST],
			      op_profile_text(profile, host)) &&
	       allows_number(&spec->numbers[OP_TAG_TGID], task->key.tgid) &&
	       allows_number(&spec->numbers[OP_TAG_TID], task->key.tid) &&
	       op_allows_comm(spec, op_profile_text(profile, task->key.comm));
}

/* Many tasks share a cgroup, whose path is costly to judge. */
static struct op_error *judge_tasks(const struct op_spec *spec,
				    const struct op_profile *segment,
				    bool *verdicts)
{
	op_auto(free) struct {
		bool judged, allowed;
	} *cgroups =
		calloc(segment->strings.starts.count + 1, sizeof(*cgroups));

	if (!cgroups)
		return op_error_nomem();
	op_for_each (task, &segment->tasks) {
		op_string path = task->key.cgroup;

		if (!cgroups[path].judged)
			OP_TRY(op_allows_cgroup(spec,
						op_profile_text(segment, path),
						&cgroups[path].allowed));
		cgroups[path].judged = true;
		*verdicts++ = cgroups[path].allowed &&
			      allows_task(spec, segment, task);
	}
	return NULL;
}

static struct op_error *match_image(struct op_spec *spec,
				    const struct op_profile *segment,
				    const struct op_image_info *image,
				    uint8_t *tags)
{
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++) {
		bool match = tag != OP_TAG_IMAGE_EXCLUDE;

		if (spec->images[tag].count)
			OP_TRY(op_patterns_match(&spec->images[tag], segment,
						 image, &match));
		*tags |= match << tag;
	}
	return NULL;
}

static struct op_error *judge(struct op_spec *spec,
			      const struct op_profile *segment,
			      struct verdicts *verdicts)
{
	verdicts->events = calloc(segment->events.count, sizeof(bool));
	verdicts->tasks = calloc(segment->tasks.count, sizeof(bool));
	verdicts->images = calloc(segment->images.count, sizeof(uint8_t));
	verdicts->principals = calloc(segment->images.count, sizeof(uint32_t));
	if (!verdicts->events || !verdicts->tasks || !verdicts->images ||
	    !verdicts->principals)
		return op_error_nomem();
	for (size_t i = 0; i < segment->events.count; i++)
		verdicts->events[i] = op_filter_event(
			spec, segment, &segment->events.items[i]);
	OP_TRY(judge_tasks(spec, segment, verdicts->tasks));
	for (size_t i = 0; i < segment->images.count; i++) {
		verdicts->principals[i] = op_image_principal(segment, i);
		OP_TRY(match_image(spec, segment, &segment->images.items[i],
				   &verdicts->images[i]));
	}
	return NULL;
}

static bool allows_images(const struct verdicts *verdicts,
			  const struct op_profile *segment,
			  const struct op_count *count, bool exclude_dependent)
{
	const struct op_task *task = &segment->tasks.items[count->key.task];
	uint32_t image = op_count_frame(segment, count)->key.image;
	uint32_t owner =
		op_owning_image(segment, task, image,
				segment->runs.items[task->key.run].separation);
	uint8_t either = verdicts->images[owner] | verdicts->images[image];

	if (exclude_dependent &&
	    verdicts->principals[owner] != verdicts->principals[image])
		return false;
	return verdicts->images[owner] & 1 << OP_TAG_IMAGE &&
	       verdicts->images[image] & 1 << OP_TAG_LIB_IMAGE &&
	       either & 1 << OP_TAG_BARE &&
	       !(either & 1 << OP_TAG_IMAGE_EXCLUDE);
}

struct op_error *op_filter(struct op_spec *spec, bool exclude_dependent,
			   struct op_profile *segment)
{
	op_auto(verdicts) struct verdicts verdicts = {};
	size_t kept = 0;

	/* The reader has already cut the segment to the time. */
	if (!segment->counts.count ||
	    !(spec->words.count > spec->has_time || exclude_dependent))
		return NULL;
	OP_TRY(judge(spec, segment, &verdicts));
	op_for_each (count, &segment->counts)
		if (verdicts.events[count->key.event] &&
		    verdicts.tasks[count->key.task] &&
		    allows_number(&spec->numbers[OP_TAG_CPU], count->key.cpu) &&
		    allows_images(&verdicts, segment, count, exclude_dependent))
			segment->counts.items[kept++] = *count;
	segment->counts.count = kept;
	op_table_reindex(&segment->counts);
	return NULL;
}
