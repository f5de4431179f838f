#include "libop/db/op_profile.h"

#include "libop/db/op_period.h"
#include "libop/db/op_schema.h"

void op_profile_clear(struct op_profile *profile)
{
	op_strings_clear(&profile->strings);
	for (int table = 0; table < OP_TABLES; table++)
		op_table_clear(op_rows_of(profile, table));
	*profile = (struct op_profile){};
}

struct merge {
	struct op_profile *into;
	const struct op_profile *from;
	uint32_t merge_away;
	/*
	 * For each row of from: whether it is needed, until it is carried over;
	 * then its position in into.
	 */
	uint32_t *rows[OP_COUNTS];
	op_string *strings; /* their numbers in into; 0 until carried over */
	/* In into, what follows the rows and the text that were met last. */
	uint32_t next[OP_TABLES];
	op_string next_string;
};

/*
 * op_table_intern() for the tables that grow large. Segments are sorted alike,
 * so a row is often the one after the last, which spares a miss of the cache.
 */
#define intern_in_order(merge, table, id, item, position)                   \
	({                                                                  \
		const typeof((merge)->into->table) *rows_ =                 \
			&(merge)->into->table;                              \
		struct op_error *err_ = NULL;                               \
		*(position) = (merge)->next[id];                            \
		if (*(position) >= rows_->count ||                          \
		    memcmp(&rows_->items[*(position)].key, &(item)->key,    \
			   sizeof((item)->key)) != 0)                       \
			err_ = op_table_intern(&(merge)->into->table, item, \
					       position);                   \
		(merge)->next[id] = *(position) + 1;                        \
		err_;                                                       \
	})

static void op_drop_merge(struct merge *merge)
{
	for (int table = 0; table < OP_COUNTS; table++)
		free(merge->rows[table]);
	free(merge->strings);
}

static bool allocate_maps(struct merge *merge)
{
	for (int table = 0; table < OP_COUNTS; table++) {
		size_t count = op_rows_of(merge->from, table)->count;

		merge->rows[table] = calloc(count + 1, sizeof(uint32_t));
		if (!merge->rows[table])
			return false;
	}
	merge->strings = calloc(merge->from->strings.starts.count + 1,
				sizeof(op_string));
	return merge->strings != NULL;
}

static void need(struct merge *merge, enum op_table_id table, uint32_t row)
{
	if (row != OP_NONE)
		merge->rows[table][row] = true;
}

static void need_what_is_referred_to(struct merge *merge,
				     enum op_table_id table, size_t position)
{
	const void *row = op_row_at(merge->from, table, position);

	op_for_each_field (field, table) {
		bool is_caller = field->target == table;

		if (op_field_is_row(field) &&
		    !(is_caller && merge->merge_away & OP_DIMENSION_CALLERS))
			need(merge, field->target, op_field_get(field, row));
	}
}

/* References all point backwards, so one pass from the end finds them all. */
static void find_needed_rows(struct merge *merge)
{
	op_for_each (count, &merge->from->counts) {
		need(merge, OP_TASKS, count->key.task);
		need(merge, OP_STACKS, count->key.stack);
	}
	op_for_each (function, &merge->from->functions)
		if (op_function_redeems(function))
			need(merge, OP_FUNCTIONS,
			     function - merge->from->functions.items);
	for (int table = OP_TASKS; table > OP_IMAGES; table--)
		for (size_t i = op_rows_of(merge->from, table)->count; i--;)
			if (merge->rows[table][i])
				need_what_is_referred_to(merge, table, i);
}

static struct op_error *intern_string(struct merge *merge, const char *text,
				      op_string *ret)
{
	struct op_strings *pool = &merge->into->strings;

	*ret = merge->next_string;
	if (*ret > pool->starts.count ||
	    strcmp(op_strings_get(pool, *ret), text) != 0)
		OP_TRY(op_strings_intern(pool, text, ret));
	merge->next_string = *ret + 1;
	return NULL;
}

static struct op_error *carry_string(struct merge *merge, op_string *string)
{
	op_string *known = &merge->strings[*string];

	if (*string && !*known)
		OP_TRY(intern_string(
			merge, op_profile_text(merge->from, *string), known));
	*string = *known;
	return NULL;
}

/* Make the texts and positions in a copy of one of from's rows into's. */
static struct op_error *translate(struct merge *merge, enum op_table_id table,
				  void *row)
{
	op_for_each_field (field, table) {
		uint32_t *value = (void *)((char *)row + field->offset);

		if (field->type == OP_FIELD_STRING)
			OP_TRY(carry_string(merge, value));
		else if (op_field_is_row(field) && *value != OP_NONE)
			*value = merge->rows[field->target][*value];
	}
	return NULL;
}

static struct op_error *carry_run(struct merge *merge, size_t i, uint32_t *ret)
{
	struct op_run run = merge->from->runs.items[i];

	OP_TRY(translate(merge, OP_RUNS, &run));
	OP_TRY(op_table_intern(&merge->into->runs, &run, ret));
	struct op_run *kept = &merge->into->runs.items[*ret];

	if (run.begin < kept->begin) {
		kept->begin = run.begin;
		kept->monotonic_begin = run.monotonic_begin;
	}
	kept->end = OP_MAX(kept->end, run.end);
	kept->finished |= run.finished;
	return NULL;
}

static struct op_error *carry_stretch(struct merge *merge, size_t i,
				      uint32_t *ret)
{
	struct op_stretch stretch = merge->from->stretches.items[i];
	size_t count = merge->into->stretches.count;
	struct op_stretch *last =
		count ? &merge->into->stretches.items[count - 1] : NULL;

	OP_TRY(translate(merge, OP_STRETCHES, &stretch));
	bool continues =
		count && last->run == stretch.run &&
		stretch.begin >= last->begin &&
		op_time_between(last->end, stretch.begin) < OP_SHORTEST_GAP;

	*ret = count - continues;
	if (!continues)
		return op_vector_push(&merge->into->stretches, stretch);
	last->end = OP_MAX(last->end, stretch.end);
	return NULL;
}

static struct op_error *carry_event(struct merge *merge, size_t i,
				    uint32_t *ret)
{
	struct op_event_info event = merge->from->events.items[i];

	OP_TRY(translate(merge, OP_EVENTS, &event));
	return op_table_intern(&merge->into->events, &event, ret);
}

static struct op_error *carry_account(struct merge *merge, size_t i,
				      uint32_t *ret)
{
	const struct op_account *account = &merge->from->accounts.items[i];
	struct op_account empty = { .key = account->key, .end = account->end };

	if (merge->into->resolution >= OP_MINUTE)
		empty.key.time =
			op_time_floor(empty.key.time, merge->into->resolution);
	OP_TRY(translate(merge, OP_ACCOUNTS, &empty));
	OP_TRY(op_table_intern(&merge->into->accounts, &empty, ret));
	struct op_account *sum = &merge->into->accounts.items[*ret];

	sum->end = OP_MAX(sum->end, account->end);
	for (int counter = 0; counter < OP_COUNTERS; counter++)
		sum->counters[counter] += account->counters[counter];
	return NULL;
}

static struct op_error *carry_image(struct merge *merge, size_t i,
				    uint32_t *ret)
{
	struct op_image_info image = merge->from->images.items[i];

	OP_TRY(translate(merge, OP_IMAGES, &image));
	OP_TRY(op_table_intern(&merge->into->images, &image, ret));
	struct op_image_info *kept = &merge->into->images.items[*ret];

	if (image.names > kept->names) {
		kept->names = image.names;
		kept->problem = image.problem;
	}
	if (!kept->problem && image.names == kept->names)
		kept->problem = image.problem;
	if (!kept->debuglink) {
		kept->debuglink = image.debuglink;
		kept->debuglink_crc = image.debuglink_crc;
	}
	if (!kept->link_base)
		kept->link_base = image.link_base;
	return NULL;
}

static struct op_error *carry_function(struct merge *merge, size_t i,
				       uint32_t *ret)
{
	struct op_function function = merge->from->functions.items[i];

	OP_TRY(translate(merge, OP_FUNCTIONS, &function));
	return intern_in_order(merge, functions, OP_FUNCTIONS, &function, ret);
}

static struct op_error *carry_frame(struct merge *merge, size_t i,
				    uint32_t *ret)
{
	struct op_frame frame = merge->from->frames.items[i];

	OP_TRY(translate(merge, OP_FRAMES, &frame));
	return intern_in_order(merge, frames, OP_FRAMES, &frame, ret);
}

static struct op_error *carry_stack(struct merge *merge, size_t i,
				    uint32_t *ret)
{
	struct op_stack stack = merge->from->stacks.items[i];

	if (merge->merge_away & OP_DIMENSION_CALLERS)
		stack.key.caller = OP_NONE;
	OP_TRY(translate(merge, OP_STACKS, &stack));
	return intern_in_order(merge, stacks, OP_STACKS, &stack, ret);
}

static struct op_error *carry_task(struct merge *merge, size_t i, uint32_t *ret)
{
	struct op_task task = merge->from->tasks.items[i];

	if (merge->merge_away & OP_DIMENSION_TID)
		task.key.tid = OP_NONE;
	if (merge->merge_away & OP_DIMENSION_TGID)
		task.key.tgid = OP_NONE;
	if (merge->merge_away & OP_DIMENSION_COMM)
		task.key.comm = 0;
	if (merge->merge_away & OP_DIMENSION_CGROUP)
		task.key.cgroup = 0;
	OP_TRY(translate(merge, OP_TASKS, &task));
	return op_table_intern(&merge->into->tasks, &task, ret);
}

/* Growing step by step would cost more than the merge itself. */
static struct op_error *make_room(struct op_profile *into,
				  enum op_table_id table, size_t count)
{
	struct op_rows *rows = op_rows_of(into, table);

	if (count <= rows->capacity)
		return NULL;
	if (!op_index_reserve(&rows->index, count + 1))
		return op_error_nomem();
	return op_vector_grow(&rows->items, &rows->capacity, count, 1,
			      op_schema[table].row_size);
}

static struct op_error *carry_table(struct merge *merge, enum op_table_id table)
{
	static typeof(carry_run) *const carry[OP_COUNTS] = {
		[OP_RUNS] = carry_run,	   [OP_STRETCHES] = carry_stretch,
		[OP_EVENTS] = carry_event, [OP_ACCOUNTS] = carry_account,
		[OP_IMAGES] = carry_image, [OP_FUNCTIONS] = carry_function,
		[OP_FRAMES] = carry_frame, [OP_STACKS] = carry_stack,
		[OP_TASKS] = carry_task,
	};
	size_t count = op_rows_of(merge->from, table)->count;
	uint32_t *rows = merge->rows[table];
	size_t needed = 0;

	for (size_t i = 0; i < count; i++)
		needed += rows[i];
	OP_TRY(make_room(merge->into, table, needed));
	for (size_t i = 0; i < count; i++)
		if (table < OP_IMAGES || rows[i])
			OP_TRY(carry[table](merge, i, &rows[i]));
	return NULL;
}

static struct op_error *carry_count(struct merge *merge,
				    const struct op_count *count)
{
	struct op_count empty = { .key = count->key };
	uint32_t row = 0;

	OP_TRY(intern_in_order(merge, counts, OP_COUNTS, &empty, &row));
	merge->into->counts.items[row].samples += count->samples;
	merge->into->counts.items[row].weight += count->weight;
	return NULL;
}

static struct op_error *carry_counts(struct merge *merge)
{
	int64_t resolution = merge->into->resolution;
	bool coarser = resolution > merge->from->resolution;

	/* Sums have about a row for each stack, however many rows they sum. */
	OP_TRY(make_room(
		merge->into, OP_COUNTS,
		OP_MIN(merge->from->counts.count, merge->from->stacks.count)));
	op_for_each (row, &merge->from->counts) {
		struct op_count count = *row;

		if (merge->merge_away & OP_DIMENSION_TIME)
			count.key.time = 0;
		else if (coarser)
			count.key.time =
				op_time_floor(count.key.time, resolution);
		if (merge->merge_away & OP_DIMENSION_CPU)
			count.key.cpu = OP_NONE;
		count.key.event = merge->rows[OP_EVENTS][count.key.event];
		count.key.task = merge->rows[OP_TASKS][count.key.task];
		count.key.stack = merge->rows[OP_STACKS][count.key.stack];
		OP_TRY(carry_count(merge, &count));
	}
	return NULL;
}

static struct op_error *coarsen(struct op_profile *profile, int64_t resolution)
{
	op_auto(profile) struct op_profile fine = { .counts = profile->counts };

	memset(&profile->counts, 0, sizeof(profile->counts));
	profile->resolution = resolution;
	op_for_each (count, &fine.counts) {
		count->key.time = op_time_floor(count->key.time, resolution);
		OP_TRY(op_profile_count(profile, count));
	}
	return NULL;
}

struct op_error *op_profile_merge(struct op_profile *into,
				  const struct op_profile *from,
				  uint32_t merge_away)
{
	op_auto(merge) struct merge merge = { .into = into,
					      .from = from,
					      .merge_away = merge_away };

	if (!allocate_maps(&merge))
		return op_error_nomem();
	if (from->resolution > into->resolution)
		OP_TRY(coarsen(into, from->resolution));
	into->merged_away |= from->merged_away | merge_away;
	find_needed_rows(&merge);
	for (int table = 0; table < OP_COUNTS; table++)
		OP_TRY(carry_table(&merge, table));
	return carry_counts(&merge);
}

struct op_error *op_profile_merge_head(struct op_profile *into,
				       const struct op_profile *from,
				       uint32_t merge_away,
				       struct op_row_map *map)
{
	op_auto(merge) struct merge merge = { .into = into,
					      .from = from,
					      .merge_away = merge_away };

	if (!allocate_maps(&merge))
		return op_error_nomem();
	into->merged_away |= from->merged_away | merge_away;
	for (int table = 0; table < OP_COUNTS; table++) {
		if (table == OP_STACKS)
			continue;
		for (size_t i = 0; i < op_rows_of(from, table)->count; i++)
			need(&merge, table, i);
		OP_TRY(carry_table(&merge, table));
	}
	for (int table = 0; table < OP_COUNTS; table++)
		map->rows[table] = op_take(&merge.rows[table]);
	return NULL;
}

uint64_t op_profile_bytes(const struct op_profile *profile)
{
	uint64_t bytes = profile->strings.text.count +
			 profile->strings.starts.count * sizeof(uint32_t);

	for (int table = 0; table < OP_TABLES; table++)
		bytes += (uint64_t)op_rows_of(profile, table)->count *
			 op_schema[table].row_size;
	return bytes;
}
