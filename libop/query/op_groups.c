#include "libop/query/op_groups.h"

#include "libop/query/op_report_steps.h"

/* A key's number, so that each is described only once. */
struct known_number {
	struct {
		int64_t number, key;
	} key;
	uint32_t value;
};

struct division {
	struct op_groups *groups;
	struct op_profile *profile;
	OP_TABLE(struct known_number) known;
	uint32_t *of_count; /* the tallies of each count's group */
};

static void op_drop_division(struct division *division)
{
	op_table_clear(&division->known);
	free(division->of_count);
}

static struct op_error *add_value(struct op_groups *groups, uint32_t key,
				  int64_t number, uint32_t *ret)
{
	struct op_key_value texts =
		groups->by.keys[key]->describe(groups->whole.profile, number);
	op_auto(free) char *exact = texts.exact, *label = texts.label;
	struct op_group_value value = { .key.key = key, .number = number };

	if (!exact || !label)
		return op_error_nomem();
	OP_TRY(op_strings_intern(&groups->texts, exact, &value.key.exact));
	OP_TRY(op_strings_intern(&groups->texts, label, &value.key.label));
	return op_table_intern(&groups->values, &value, ret);
}

static struct op_error *find_value(struct division *division, uint32_t key,
				   int64_t number, uint32_t *ret)
{
	struct known_number fresh = { { number, key }, OP_NONE };
	uint32_t position = 0;

	OP_TRY(op_table_intern(&division->known, &fresh, &position));
	uint32_t *value = &division->known.items[position].value;

	if (*value == OP_NONE)
		OP_TRY(add_value(division->groups, key, number, value));
	*ret = *value;
	return NULL;
}

static struct op_error *find_group(struct division *division,
				   const struct op_count *count, uint32_t *ret)
{
	struct op_groups *groups = division->groups;
	struct op_group group = { .tallies = groups->list.count };

	for (size_t i = 0; i < groups->by.count; i++)
		OP_TRY(find_value(division, i,
				  op_group_number(groups->by.keys[i],
						  groups->whole.selection,
						  count),
				  &group.key.values[i]));
	OP_TRY(op_table_intern(&groups->list, &group, ret));
	return op_tallies_extend(&groups->whole, &groups->whole.tallies,
				 groups->list.count);
}

static struct op_error *sum_counts(struct division *division)
{
	struct op_report *whole = &division->groups->whole;
	uint32_t *position = division->of_count;

	op_for_each (count, &division->profile->counts) {
		uint32_t column = op_count_column(whole, count);

		OP_TRY(find_group(division, count, position));
		struct op_group *group =
			&division->groups->list.items[*position++];

		group->count++;
		op_tally_add(&op_row_tallies(whole, group)[column],
			     op_count_tally(count));
		op_tally_add(&whole->columns.list.items[column].total,
			     op_count_tally(count));
	}
	return NULL;
}

static void find_periods(struct op_groups *groups)
{
	const struct op_coverage *coverage = &groups->whole.selection->coverage;
	int key = op_grouping_find(&groups->by, OP_DIMENSION_TIME);

	op_for_each (group, &groups->list) {
		group->period = coverage->covered;
		if (key < 0)
			continue;
		group->period.begin =
			op_group_value(groups, group, key)->number;
		group->period.end =
			op_slice_end(coverage->slicing, group->period.begin);
	}
}

/* Where the slice from @begin ends, or the last of those in its hole. */
static int64_t end_of_stretch(const struct op_coverage *coverage, int64_t begin)
{
	const struct op_hole *hole = op_hole_after(coverage, begin);
	int64_t end = op_slice_end(coverage->slicing, begin);

	if (!hole || hole->period.begin > begin || hole->period.end < end)
		return end;
	return op_slice_begin(coverage->slicing, hole->period.end);
}

enum {
	MOST_SLICES = 1000000
};

/* A time line must show the quiet and the missing too. */
static struct op_error *add_empty_slices(struct division *division)
{
	struct op_groups *groups = division->groups;
	const struct op_coverage *coverage = &groups->whole.selection->coverage;
	struct op_count slice = { .key.time = op_slice_begin(
					  coverage->slicing,
					  coverage->covered.begin) };

	while (slice.key.time < coverage->covered.end) {
		uint32_t position = 0;

		if (groups->list.count > MOST_SLICES)
			return op_error_hint(
				op_error_new(
					OP_ERROR_USAGE,
					"that would make more than %d slices of time",
					MOST_SLICES),
				"take a longer step, or a shorter range with time:");
		OP_TRY(find_group(division, &slice, &position));
		struct op_group *group = &groups->list.items[position];

		if (!group->count)
			group->period = (struct op_period){
				slice.key.time,
				end_of_stretch(coverage, slice.key.time)
			};
		slice.key.time = group->period.end;
	}
	return NULL;
}

/* Events cannot be added, but their shares can. */
static void find_shares(struct op_groups *groups)
{
	const struct op_report *whole = &groups->whole;

	op_for_each (group, &groups->list) {
		for (size_t i = 0; i < whole->columns.list.count; i++)
			group->share +=
				op_percent(op_row_tallies(whole, group)[i],
					   whole->columns.list.items[i].total);
		for (size_t i = 0; i < groups->by.count; i++)
			groups->values.items[group->key.values[i]].share +=
				group->share;
	}
}

static int compare_by_key(const struct op_groups *groups, size_t key,
			  const struct op_group *a, const struct op_group *b)
{
	const struct op_group_value *left = op_group_value(groups, a, key);
	const struct op_group_value *right = op_group_value(groups, b, key);
	bool is_last = key + 1 == groups->by.count;

	if (left == right)
		return 0;
	if (groups->by.keys[key]->ordered)
		return OP_COMPARE(left->number, right->number);
	int order = is_last ? OP_COMPARE(b->share, a->share) :
			      OP_COMPARE(right->share, left->share);

	order = order ?:
			strcmp(op_group_label(groups, a, key),
			       op_group_label(groups, b, key));
	return order ?: OP_COMPARE(left, right);
}

static int compare_groups(const void *a, const void *b, void *context)
{
	const struct op_groups *groups = context;
	int order = 0;

	for (size_t i = 0; !order && i < groups->by.count; i++)
		order = compare_by_key(groups, i, a, b);
	return groups->whole.options->reverse ? -order : order;
}

static struct op_error *order_counts(struct division *division)
{
	struct op_groups *groups = division->groups;
	typeof(division->profile->counts) *counts = &division->profile->counts;
	op_auto(free) size_t *next =
		calloc(groups->list.count + 1, sizeof(*next));
	op_auto(free) struct op_count *ordered =
		calloc(counts->count + 1, sizeof(*ordered));
	size_t first = 0;

	if (!next || !ordered)
		return op_error_nomem();
	op_for_each (group, &groups->list) {
		next[group->tallies] = group->first_count = first;
		first += group->count;
	}
	for (size_t i = 0; i < counts->count; i++)
		ordered[next[division->of_count[i]]++] = counts->items[i];
	free(counts->items);
	counts->items = op_take(&ordered);
	counts->capacity = counts->count;
	op_table_reindex(counts);
	free(op_take(&groups->whole.columns.of_count));
	return NULL;
}

struct op_error *op_groups_find(struct op_selection *selection,
				const struct op_report_options *options,
				const struct op_grouping *by,
				struct op_groups *groups)
{
	struct op_profile *profile = &selection->profile;
	op_auto(division) struct division division = {
		.groups = groups,
		.profile = profile,
		.of_count = calloc(profile->counts.count + 1, sizeof(uint32_t)),
	};

	if (!division.of_count)
		return op_error_nomem();
	groups->by = *by;
	groups->whole = (struct op_report){ .selection = selection,
					    .profile = profile,
					    .options = options };
	OP_TRY(op_columns_find(selection, &groups->whole.columns));
	OP_TRY(sum_counts(&division));
	find_periods(groups);
	if (by->count == 1 && by->keys[0]->dimension == OP_DIMENSION_TIME)
		OP_TRY(add_empty_slices(&division));
	find_shares(groups);
	op_table_reindex(&groups->list);
	if (groups->list.count)
		qsort_r(groups->list.items, groups->list.count,
			sizeof(struct op_group), compare_groups, groups);
	return order_counts(&division);
}

void op_groups_clear(struct op_groups *groups)
{
	op_report_clear(&groups->whole);
	op_table_clear(&groups->list);
	op_table_clear(&groups->values);
	op_strings_clear(&groups->texts);
}

struct op_selection op_group_selection(const struct op_groups *groups,
				       const struct op_group *group)
{
	struct op_selection part = *groups->whole.selection;

	part.profile.counts.items += group->first_count;
	part.profile.counts.count = group->count;
	return part;
}

bool op_group_is_shown(const struct op_groups *groups,
		       const struct op_group *group)
{
	const struct op_report *whole = &groups->whole;

	return (groups->by.count == 1 && groups->by.keys[0]->ordered) ||
	       op_report_reaches(whole, op_row_tallies(whole, group));
}

double op_group_cpus(const struct op_groups *groups,
		     const struct op_group *group, size_t column)
{
	const struct op_report *whole = &groups->whole;
	uint32_t event = whole->columns.list.items[column].key.event;
	int64_t time =
		op_recorded_time(&whole->selection->coverage, group->period);

	if (time <= 0 ||
	    !(whole->profile->events.items[event].key.flags & OP_EVENT_CLOCK))
		return -1;
	return (double)op_row_tallies(whole, group)[column].weight /
	       (double)time;
}
