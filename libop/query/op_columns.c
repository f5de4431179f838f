#include "libop/query/op_columns.h"

/* The first event that differs from @event in its unit mask alone. */
static uint32_t first_mask(const struct op_profile *profile, uint32_t event)
{
	typeof(profile->events.items->key) key =
		profile->events.items[event].key;

	for (uint32_t first = 0; first < event; first++) {
		key.unit_mask = profile->events.items[first].key.unit_mask;
		if (!memcmp(&key, &profile->events.items[first].key,
			    sizeof(key)))
			return first;
	}
	return event;
}

static struct op_column column_of(const struct op_selection *selection,
				  const struct op_count *count)
{
	const struct op_profile *profile = &selection->profile;
	const struct op_task *task = &profile->tasks.items[count->key.task];
	uint32_t split = op_split_dimensions(
		profile->runs.items[task->key.run].separation,
		selection->merge);

	return (struct
		op_column){ .key = {
				    .event =
					    selection->merge &
							    OP_MERGE_UNIT_MASK ?
						    first_mask(
							    profile,
							    count->key.event) :
						    count->key.event,
				    .tgid = split & OP_DIMENSION_TGID ?
						    task->key.tgid :
						    OP_NONE,
				    .tid = split & OP_DIMENSION_TID ?
						   task->key.tid :
						   OP_NONE,
				    .cpu = split & OP_DIMENSION_CPU ?
						   count->key.cpu :
						   OP_NONE,
			    } };
}

static int compare_events(const struct op_profile *profile, uint32_t left,
			  uint32_t right)
{
	const struct op_event_info *a = &profile->events.items[left];
	const struct op_event_info *b = &profile->events.items[right];

	return strcmp(op_profile_text(profile, a->key.name), op_profile_text(profile, b->key.name)) ?:
		       OP_COMPARE(a->key.period, b->key.period)	      ?:
		       OP_COMPARE(a->key.unit_mask, b->key.unit_mask) ?:
		       OP_COMPARE(left, right);
}

static int compare_columns(const void *left, const void *right, void *profile)
{
	const struct op_column *a = left, *b = right;

	return OP_COMPARE(a->key.cpu, b->key.cpu)	    ?:
		       OP_COMPARE(a->key.tgid, b->key.tgid) ?:
		       OP_COMPARE(a->key.tid, b->key.tid)   ?:
		       compare_events(profile, a->key.event, b->key.event);
}

static uint32_t find_axes(const struct op_columns *columns)
{
	const struct op_column *first = columns->list.items;
	bool only_main_threads = true;
	uint32_t axes = 0;

	op_for_each (column, &columns->list) {
		axes |= column->key.event != first->key.event ? OP_AXIS_EVENT :
								0;
		axes |= column->key.tgid != first->key.tgid ? OP_AXIS_TGID : 0;
		axes |= column->key.tid != first->key.tid ? OP_AXIS_TID : 0;
		axes |= column->key.cpu != first->key.cpu ? OP_AXIS_CPU : 0;
		only_main_threads &= column->key.tid == column->key.tgid;
	}
	return only_main_threads ? axes & ~OP_AXIS_TGID : axes;
}

static struct op_error *place_counts(const struct op_selection *selection,
				     struct op_columns *columns)
{
	const struct op_profile *profile = &selection->profile;
	uint32_t position = OP_NONE;

	for (size_t i = 0; i < profile->counts.count; i++) {
		struct op_column column =
			column_of(selection, &profile->counts.items[i]);

		if (position == OP_NONE ||
		    memcmp(&column.key, &columns->list.items[position].key,
			   sizeof(column.key)) != 0)
			OP_TRY(op_table_intern(&columns->list, &column,
					       &position));
		columns->of_count[i] = position;
	}
	return NULL;
}

struct op_error *op_columns_find(const struct op_selection *selection,
				 struct op_columns *columns)
{
	columns->of_count =
		calloc(selection->profile.counts.count + 1, sizeof(uint32_t));
	if (!columns->of_count)
		return op_error_nomem();
	OP_TRY(place_counts(selection, columns));
	if (columns->list.count < 2)
		return NULL;
	qsort_r(columns->list.items, columns->list.count,
		sizeof(struct op_column), compare_columns,
		(void *)&selection->profile);
	op_table_reindex(&columns->list);
	columns->axes = find_axes(columns);
	return place_counts(selection, columns);
}

struct op_error *op_columns_require_one_axis(const struct op_columns *columns)
{
	static const char *const names[] = { "event", "tgid", "tid", "cpu" };
	uint32_t others = columns->axes & (columns->axes - 1);

	if (!others)
		return NULL;
	const char *first = names[__builtin_ctz(columns->axes)];
	const char *second = names[__builtin_ctz(others)];

	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "cannot show columns for both %s and %s", first,
			     second),
		"sum over one with --merge=%s, choose one with a word like %s:VALUE, or use --format=csv",
		second, first);
}

void op_columns_clear(struct op_columns *columns)
{
	op_table_clear(&columns->list);
	free(op_take(&columns->of_count));
}
