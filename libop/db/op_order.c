#include "libop/db/op_order.h"

#include "libop/db/op_schema.h"
#include "libutil/op_divisor.h"
#include "libutil/op_sort.h"

struct ordering {
	const struct op_profile *from;
	struct op_profile *to;
	/* The new positions of from's rows, and the new numbers of its texts.
	 */
	uint32_t *positions[OP_TABLES];
	op_string *strings;
	bool breaks_ties;
};

static void op_drop_ordering(struct ordering *ordering)
{
	for (int table = 0; table < OP_TABLES; table++)
		free(ordering->positions[table]);
	free(ordering->strings);
}

static uint64_t new_value(const struct ordering *ordering,
			  const struct op_field *field, const void *row)
{
	uint64_t value = op_field_get(field, row);

	if (!op_field_is_row(field) || value == OP_NONE)
		return value;
	return ordering->positions[field->target][value];
}

/* As many fields as fit share one key, so that rows are seldom sorted twice. */
struct keys {
	struct op_sort_entry *order;
	uint64_t *values; /* of one field, by row */
	size_t count;
	int bits; /* in use */
};

/* Times are multiples of a step, and come in long runs. */
static void count_in_steps(uint64_t *values, size_t count)
{
	uint64_t step = 0, before = 0, steps = 0;

	for (size_t i = 0; i < count && step != 1; i++)
		if (!i || values[i] != values[i - 1])
			step = op_common_divisor(values[i], step);
	for (size_t i = 0; i < count && step > 1; i++) {
		if (values[i] != before)
			steps = (before = values[i]) / step;
		values[i] = steps;
	}
}

static struct op_error *add_to_keys(struct keys *keys)
{
	struct op_sort_entry *order = keys->order;
	uint64_t *values = keys->values, least = UINT64_MAX, most = 0;
	size_t count = keys->count;

	count_in_steps(values, count);
	for (size_t i = 0; i < count; i++) {
		least = OP_MIN(least, values[i]);
		most = OP_MAX(most, values[i]);
	}
	if (least >= most)
		return NULL;
	int bits = 64 - __builtin_clzll(most - least);

	if (keys->bits + bits > 64) {
		OP_TRY(op_sort(order, count));
		for (size_t i = 0; i < count; i++)
			order[i].key = 0;
		keys->bits = 0;
	}
	for (size_t i = 0, shift = keys->bits; i < count; i++)
		order[i].key |= (values[order[i].item] - least) << shift;
	keys->bits += bits;
	return NULL;
}

static void read_values(const struct ordering *ordering, enum op_table_id table,
			struct op_field field, uint64_t *restrict values)
{
	const struct op_rows *rows = op_rows_of(ordering->from, table);
	size_t size = op_schema[table].row_size, count = rows->count;

	for (size_t i = 0; i < count; i++)
		values[i] = new_value(ordering, &field, rows->items + i * size);
}

/* The keys of @order must be 0. */
static struct op_error *sort_rows(const struct ordering *ordering,
				  enum op_table_id table,
				  struct op_sort_entry *order)
{
	size_t count = op_rows_of(ordering->from, table)->count;
	op_auto(free) uint64_t *values =
		reallocarray(NULL, count + 1, sizeof(*values));
	struct keys keys = { order, values, count, 0 };

	if (!values)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		order[i].item = i;
	for (int key = OP_MAX_FIELDS; key > 0; key--)
		op_for_each_field (field, table)
			if (field->sort_key == key) {
				read_values(ordering, table, *field, values);
				OP_TRY(add_to_keys(&keys));
			}
	return op_sort(order, count);
}

struct tie {
	const struct ordering *ordering;
	enum op_table_id table;
};

static int compare_field(const struct tie *tie, const struct op_field *field,
			 const struct op_sort_entry *left,
			 const struct op_sort_entry *right)
{
	const struct op_profile *from = tie->ordering->from;
	uint64_t a = new_value(tie->ordering, field,
			       op_row_at(from, tie->table, left->item));
	uint64_t b = new_value(tie->ordering, field,
			       op_row_at(from, tie->table, right->item));

	if (field->type == OP_FIELD_STRING)
		return strcmp(op_profile_text(from, a),
			      op_profile_text(from, b));
	return OP_COMPARE(a, b);
}

static int compare_keys(const void *left, const void *right, void *context)
{
	const struct tie *tie = context;
	int order = 0;

	op_for_each_field (field, tie->table)
		if (!order && !strncmp(field->name, "key.", strlen("key.")))
			order = compare_field(tie, field, left, right);
	return order;
}

static bool are_tied(const struct tie *tie, const struct op_sort_entry *left,
		     const struct op_sort_entry *right)
{
	op_for_each_field (field, tie->table)
		if (field->sort_key && compare_field(tie, field, left, right))
			return false;
	return true;
}

static void break_ties(struct tie tie, struct op_sort_entry *order,
		       size_t count)
{
	for (size_t begin = 0, end = 1; end <= count; end++) {
		if (end < count && are_tied(&tie, &order[begin], &order[end]))
			continue;
		if (end - begin > 1)
			qsort_r(order + begin, end - begin, sizeof(*order),
				compare_keys, &tie);
		begin = end;
	}
}

/* Stacks outnumber all other rows, and counting takes a tenth of the memory. */
static struct op_error *sort_by_frame(const struct ordering *ordering,
				      uint32_t *order)
{
	const struct op_profile *from = ordering->from;
	const uint32_t *frames = ordering->positions[OP_FRAMES];
	op_auto(free) uint32_t *next =
		calloc(from->frames.count + 1, sizeof(*next));

	if (!next)
		return op_error_nomem();
	op_for_each (stack, &from->stacks)
		next[frames[stack->key.frame] + 1]++;
	for (size_t i = 1; i < from->frames.count; i++)
		next[i] += next[i - 1];
	for (size_t i = 0; i < from->stacks.count; i++)
		order[next[frames[from->stacks.items[i].key.frame]]++] = i;
	return NULL;
}

/* Depth first, with siblings by rising frame, and without recursion. */
static struct op_error *place_stacks(const struct ordering *ordering)
{
	const struct op_stack *stacks = ordering->from->stacks.items;
	uint32_t count = ordering->from->stacks.count;
	uint32_t *positions = ordering->positions[OP_STACKS];
	op_auto(free) uint32_t *order = calloc(count + 1, sizeof(*order));
	/* Both end with an entry for the root, which OP_NONE stands for. */
	op_auto(free) uint32_t *below = calloc(count + 1, sizeof(*below));
	op_auto(free) uint32_t *placed = calloc(count + 1, sizeof(*placed));

	if (!order || !below || !placed)
		return op_error_nomem();
	OP_TRY(sort_by_frame(ordering, order));
	for (uint32_t i = count; i--;)
		below[OP_MIN(stacks[i].key.caller, count)] += below[i] + 1;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t stack = order[i];
		uint32_t caller = OP_MIN(stacks[stack].key.caller, count);

		positions[stack] = placed[caller];
		placed[caller] += below[stack] + 1;
	}
	/* So far each counts from just after its caller. */
	for (uint32_t i = 0; i < count; i++)
		if (stacks[i].key.caller != OP_NONE)
			positions[i] += positions[stacks[i].key.caller] + 1;
	return NULL;
}

static struct op_error *place_rows(struct ordering *ordering,
				   enum op_table_id table)
{
	size_t count = op_rows_of(ordering->from, table)->count;
	op_auto(free) struct op_sort_entry *order =
		calloc(count + 1, sizeof(*order));

	if (!order)
		return op_error_nomem();
	OP_TRY(sort_rows(ordering, table, order));
	uint32_t *positions = ordering->positions[table];

	if (ordering->breaks_ties && table >= OP_IMAGES && table <= OP_FRAMES)
		break_ties((struct tie){ ordering, table }, order, count);
	for (size_t i = 0; i < count; i++)
		positions[order[i].item] = i;
	return NULL;
}

static struct op_error *renumber_string(struct ordering *ordering,
					const struct op_field *field, void *row)
{
	op_string old = op_field_get(field, row);

	if (!ordering->strings[old]) {
		const char *text = op_profile_text(ordering->from, old);

		OP_TRY(op_strings_append(&ordering->to->strings, text,
					 strlen(text),
					 &ordering->strings[old]));
	}
	op_field_set(field, row, ordering->strings[old]);
	return NULL;
}

static struct op_error *renumber_column(struct ordering *ordering,
					enum op_table_id table,
					struct op_field field)
{
	const struct op_rows *rows = op_rows_of(ordering->to, table);
	size_t size = op_schema[table].row_size, count = rows->count;
	char *row = rows->items;

	for (size_t i = 0; i < count; i++, row += size) {
		if (field.type == OP_FIELD_STRING)
			OP_TRY(renumber_string(ordering, &field, row));
		else
			op_field_set(&field, row,
				     new_value(ordering, &field, row));
	}
	return NULL;
}

static struct op_error *copy_rows(struct ordering *ordering,
				  enum op_table_id table)
{
	size_t count = op_rows_of(ordering->from, table)->count;

	OP_TRY(op_rows_allocate(ordering->to, table, count));
	for (size_t i = 0; i < count; i++)
		memcpy(op_row_at(ordering->to, table,
				 ordering->positions[table][i]),
		       op_row_at(ordering->from, table, i),
		       op_schema[table].row_size);
	op_for_each_field (field, table)
		if (field->type == OP_FIELD_STRING || op_field_is_row(field))
			OP_TRY(renumber_column(ordering, table, *field));
	return NULL;
}

static struct op_error *order_tables(struct ordering *ordering)
{
	const struct op_profile *from = ordering->from;
	struct op_profile *to = ordering->to;

	ordering->strings =
		calloc(from->strings.starts.count + 1, sizeof(op_string));
	if (!ordering->strings)
		return op_error_nomem();
	to->resolution = from->resolution;
	to->merged_away = from->merged_away;
	OP_TRY(op_vector_reserve(&to->strings.text, from->strings.text.count));
	for (int table = 0; table < OP_TABLES; table++) {
		ordering->positions[table] = calloc(
			op_rows_of(from, table)->count + 1, sizeof(uint32_t));
		if (!ordering->positions[table])
			return op_error_nomem();
		OP_TRY(table == OP_STACKS ? place_stacks(ordering) :
					    place_rows(ordering, table));
		OP_TRY(copy_rows(ordering, table));
	}
	return NULL;
}

struct op_error *op_profile_order(const struct op_profile *from,
				  struct op_profile *ret)
{
	op_auto(ordering) struct ordering ordering = { .from = from,
						       .to = ret };

	return order_tables(&ordering);
}

struct op_error *op_profile_order_fully(const struct op_profile *from,
					struct op_profile *ret,
					struct op_row_map *map)
{
	op_auto(ordering) struct ordering ordering = { .from = from,
						       .to = ret,
						       .breaks_ties = true };

	OP_TRY(order_tables(&ordering));
	for (int table = 0; table < OP_TABLES; table++)
		map->rows[table] = op_take(&ordering.positions[table]);
	return NULL;
}
