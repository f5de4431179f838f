#include "libop/fleet/op_cargo.h"

#include "libutil/op_bytes.h"

enum {
	MOST_COUNTS = 1 << 16,
	/* Of new stacks. Each row lists the functions that it needs anew. */
	MOST_BYTES = 8 << 20,
	/* The server copies the arrays of batches for each count. */
	MOST_COUNTS_BY_BATCHES = 1 << 21,
	FRAME_BYTES = 16,
};

struct op_error *op_cargo_add_function(struct op_cargo *cargo,
				       struct op_cargo_function function,
				       const char *name)
{
	uint32_t position = 0;

	function.is_new = true;
	function.name =
		(struct op_cargo_span){ cargo->bytes.count, strlen(name) };
	OP_TRY(op_buffer_append(&cargo->bytes, name, function.name.size));
	return op_table_intern(&cargo->functions, &function, &position);
}

struct op_error *op_cargo_add_stack(struct op_cargo *cargo, uint64_t id,
				    const struct op_buffer *frames)
{
	struct op_cargo_stack stack = { id,
					{ cargo->bytes.count, frames->count } };
	uint32_t position = 0;

	OP_TRY(op_buffer_append(&cargo->bytes, frames->items, frames->count));
	return op_table_intern(&cargo->stacks, &stack, &position);
}

struct op_error *op_cargo_add_count(struct op_cargo *cargo,
				    const struct op_cargo_batch *batch,
				    struct op_cargo_count count)
{
	OP_TRY(op_table_intern(&cargo->batches, batch, &count.moment.batch));
	return op_vector_push(&cargo->counts, count);
}

bool op_cargo_is_full(const struct op_cargo *cargo)
{
	return cargo->counts.count >= MOST_COUNTS ||
	       cargo->bytes.count >= MOST_BYTES ||
	       (uint64_t)cargo->counts.count * cargo->batches.count >=
		       MOST_COUNTS_BY_BATCHES;
}

void op_cargo_clear(struct op_cargo *cargo)
{
	op_table_clear(&cargo->batches);
	op_vector_clear(&cargo->counts);
	op_table_clear(&cargo->functions);
	op_table_clear(&cargo->stacks);
	op_vector_clear(&cargo->bytes);
	op_table_clear(&cargo->frames);
	op_table_clear(&cargo->moments);
}

bool op_cargo_next_frame(const struct op_cargo *cargo,
			 struct op_cargo_span *frames,
			 struct op_cargo_frame *ret)
{
	if (!frames->size)
		return false;
	struct op_reader reader =
		op_reader_of(cargo->bytes.items + frames->start, FRAME_BYTES);

	ret->key.function = op_read_uint(&reader, sizeof(uint64_t));
	ret->key.displacement = op_read_uint(&reader, sizeof(uint64_t));
	frames->start += FRAME_BYTES;
	frames->size -= FRAME_BYTES;
	return true;
}

static struct op_error *list_function(struct op_cargo *cargo, uint64_t id,
				      uint32_t counts)
{
	uint32_t at = 0;

	OP_TRY(op_table_intern(&cargo->functions,
			       &(struct op_cargo_function){ .key = id }, &at));
	cargo->functions.items[at].counts += counts;
	return NULL;
}

static struct op_error *list_all(struct op_cargo *cargo)
{
	struct op_cargo_frame next = {};
	uint32_t at = 0;

	op_for_each (stack, &cargo->stacks)
		for (struct op_cargo_span rest = stack->frames;
		     op_cargo_next_frame(cargo, &rest, &next);)
			OP_TRY(op_table_intern(&cargo->frames, &next, &at));
	op_for_each (frame, &cargo->frames)
		OP_TRY(list_function(cargo, frame->key.function, 0));
	op_for_each (count, &cargo->counts) {
		typeof(*cargo->moments.items) moment = { count->moment };

		OP_TRY(list_function(cargo, count->function, 1));
		OP_TRY(op_table_intern(&cargo->moments, &moment, &at));
	}
	return NULL;
}

#define BY(field) OP_COMPARE(a->field, b->field)

/* Most counts then name their function in one byte. */
static int compare_functions(const void *left, const void *right)
{
	const struct op_cargo_function *a = left, *b = right;

	return -BY(counts) ?: BY(image) ?: BY(start) ?: BY(key);
}

static int compare_frames(const void *left, const void *right)
{
	const struct op_cargo_frame *a = left, *b = right;

	return BY(function_at) ?: BY(key.displacement);
}

/* Each new stack then repeats the start of the one before, at little cost. */
static int compare_stacks(const void *left, const void *right, void *bytes)
{
	const struct op_cargo_stack *a = left, *b = right;
	int order = memcmp((char *)bytes + a->frames.start,
			   (char *)bytes + b->frames.start,
			   OP_MIN(a->frames.size, b->frames.size));

	return order ?: BY(frames.size);
}

static int compare_programs(const struct op_cargo_moment *a,
			    const struct op_cargo_moment *b)
{
	return BY(application) ?: BY(cgroup) ?: BY(comm) ?: BY(event);
}

static int compare_moments(const void *left, const void *right)
{
	const struct op_cargo_moment *a = left, *b = right;
	int task = compare_programs(a, b) ?: BY(tgid) ?: BY(tid);

	return task ?: BY(batch) ?: BY(time) ?: BY(nanoseconds) ?: BY(cpu);
}

static int compare_counts(const void *left, const void *right)
{
	const struct op_cargo_count *a = left, *b = right;
	int group = compare_programs(&a->moment, &b->moment) ?:
			    BY(stack_at)		     ?:
							       BY(stack);

	return group ?: BY(function_at) ?: BY(displacement) ?: BY(moment_at);
}

#define SORT(table, compare)                    \
	do {                                    \
		op_vector_sort(table, compare); \
		op_table_reindex(table);        \
	} while (0)
#define POSITION(table, key) (op_table_find(table, key) - (table)->items)

static void place_count(struct op_cargo *cargo, struct op_cargo_count *count)
{
	const struct op_cargo_stack *stack =
		op_table_find(&cargo->stacks, &count->stack);

	count->stack_at = stack ? stack - cargo->stacks.items + 1 : 0;
	count->function_at = POSITION(&cargo->functions, &count->function);
	count->moment_at = POSITION(&cargo->moments, &count->moment);
}

struct op_error *op_cargo_sort(struct op_cargo *cargo)
{
	OP_TRY(list_all(cargo));
	SORT(&cargo->functions, compare_functions);
	op_for_each (frame, &cargo->frames)
		frame->function_at =
			POSITION(&cargo->functions, &frame->key.function);
	SORT(&cargo->frames, compare_frames);
	SORT(&cargo->moments, compare_moments);
	if (cargo->stacks.count)
		qsort_r(cargo->stacks.items, cargo->stacks.count,
			sizeof(*cargo->stacks.items), compare_stacks,
			cargo->bytes.items);
	op_table_reindex(&cargo->stacks);
	op_for_each (count, &cargo->counts)
		place_count(cargo, count);
	op_vector_sort(&cargo->counts, compare_counts);
	return NULL;
}
