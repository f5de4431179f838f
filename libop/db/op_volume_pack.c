/* From a profile in memory to a volume, with callers kept by function. */
#include "libop/db/op_order.h"
#include "libop/db/op_volume_write.h"
#include "libutil/op_sort.h"

enum role {
	SAMPLED,
	CALLER,
	ROLES
};

/* A row's new position in each role, plus one; at first, whether it has it. */
typedef uint32_t positions[ROLES];

struct packing {
	struct op_volume_writer *writer;
	struct op_profile *from;
	struct op_profile head; /* and the stacks */
	struct op_row_map map; /* from from to head */
	positions *frames, *stacks;
	uint32_t *
		processes; /* for each task of the head, that without its tid */
	struct op_sort_entry *order;
};

static void op_drop_packing(struct packing *packing)
{
	op_profile_clear(&packing->head);
	op_drop_row_map(&packing->map);
	free(packing->frames);
	free(packing->stacks);
	free(packing->processes);
	free(packing->order);
}

/* Code without a name keeps its address, so that it can still gain one. */
static struct op_error *place_frame(struct packing *packing, uint32_t row,
				    enum role role)
{
	struct op_frame frame = packing->from->frames.items[row];
	uint32_t position = 0;

	if (packing->frames[row][role])
		return NULL;
	frame.key.image = packing->map.rows[OP_IMAGES][frame.key.image];
	if (frame.key.function != OP_NONE) {
		const struct op_function *function =
			&packing->from->functions.items[frame.key.function];

		if (role == CALLER && function->key.name)
			frame.key.address = function->key.start;
		frame.key.function =
			packing->map.rows[OP_FUNCTIONS][frame.key.function];
	}
	OP_TRY(op_table_intern(&packing->head.frames, &frame, &position));
	packing->frames[row][role] = position + 1;
	return NULL;
}

static struct op_error *place_stack(struct packing *packing, uint32_t row,
				    enum role role)
{
	struct op_stack stack = packing->from->stacks.items[row];
	uint32_t position = 0;

	OP_TRY(place_frame(packing, stack.key.frame, role));
	stack.key.frame = packing->frames[stack.key.frame][role] - 1;
	if (stack.key.caller != OP_NONE)
		stack.key.caller =
			packing->stacks[stack.key.caller][CALLER] - 1;
	OP_TRY(op_table_intern(&packing->head.stacks, &stack, &position));
	packing->stacks[row][role] = position + 1;
	return NULL;
}

/* Growing step by step would leave as much again in holes of the heap. */
static struct op_error *reserve_stacks(struct packing *packing)
{
	size_t most = 0;

	for (size_t i = 0; i < packing->from->stacks.count; i++)
		most += packing->stacks[i][SAMPLED] +
			packing->stacks[i][CALLER];
	if (!op_index_reserve(&packing->head.stacks.index, most + 1))
		return op_error_nomem();
	return op_vector_reserve(&packing->head.stacks, most + 1);
}

static struct op_error *place_stacks(struct packing *packing)
{
	const struct op_profile *from = packing->from;
	positions *stacks = calloc(from->stacks.count + 1, sizeof(*stacks));

	packing->stacks = stacks;
	packing->frames = calloc(from->frames.count + 1, sizeof(positions));
	if (!stacks || !packing->frames)
		return op_error_nomem();
	op_for_each (count, &from->counts)
		stacks[count->key.stack][SAMPLED] = true;
	for (size_t i = from->stacks.count; i--;) {
		uint32_t caller = from->stacks.items[i].key.caller;

		if (caller != OP_NONE &&
		    (stacks[i][SAMPLED] || stacks[i][CALLER]))
			stacks[caller][CALLER] = true;
	}
	OP_TRY(reserve_stacks(packing));
	for (size_t i = 0; i < from->stacks.count; i++)
		for (int role = 0; role < ROLES; role++)
			if (stacks[i][role])
				OP_TRY(place_stack(packing, i, role));
	op_table_reindex(&packing->head.stacks);
	return NULL;
}

static struct op_error *add_processes(struct packing *packing)
{
	struct op_profile *head = &packing->head;
	size_t tasks = head->tasks.count;

	packing->processes = calloc(tasks + 1, sizeof(uint32_t));
	if (!packing->processes)
		return op_error_nomem();
	for (size_t i = 0; i < tasks; i++) {
		struct op_task process = head->tasks.items[i];

		process.key.tid = OP_NONE;
		OP_TRY(op_table_intern(&head->tasks, &process,
				       &packing->processes[i]));
	}
	return NULL;
}

static struct op_error *build_head(struct packing *packing)
{
	struct op_profile frameless = *packing->from;

	frameless.frames.count = frameless.stacks.count = 0;
	packing->head.resolution = packing->writer->resolution;
	OP_TRY(op_profile_merge_head(&packing->head, &frameless,
				     packing->writer->merge_away,
				     &packing->map));
	OP_TRY(place_stacks(packing));
	return add_processes(packing);
}

/* Afterwards only the counts are left of from, and they refer to the head. */
static struct op_error *order_head(struct packing *packing)
{
	op_auto(profile) struct op_profile loose = packing->head;
	op_auto(row_map) struct op_row_map ordered = {};
	typeof(loose.counts) counts = packing->from->counts;

	memset(&packing->from->counts, 0, sizeof(counts));
	op_profile_clear(packing->from);
	packing->from->counts = counts;
	packing->head = (struct op_profile){};
	OP_TRY(op_profile_order_fully(&loose, &packing->head, &ordered));
	op_for_each (count, &counts) {
		uint32_t stack = packing->stacks[count->key.stack][SAMPLED] - 1;

		count->key.stack = ordered.rows[OP_STACKS][stack];
		count->key.event =
			packing->map.rows[OP_EVENTS][count->key.event];
		count->key.task = packing->map.rows[OP_TASKS][count->key.task];
	}
	return NULL;
}

static struct op_error *write_head_and_stacks(struct packing *packing)
{
	struct op_profile head = packing->head;
	op_auto(free) uint32_t *depths =
		calloc(head.stacks.count + 1, sizeof(*depths));

	if (!depths)
		return op_error_nomem();
	head.stacks.count = 0;
	OP_TRY(op_volume_begin(packing->writer, &head));
	for (size_t i = 0; i < packing->head.stacks.count; i++) {
		const struct op_stack *stack = &head.stacks.items[i];

		if (stack->key.caller != OP_NONE)
			depths[i] = depths[stack->key.caller] + 1;
		OP_TRY(op_volume_add_stack(packing->writer, depths[i],
					   stack->key.frame));
	}
	return NULL;
}

/* Leaves each entry's key its block, with the sign flipped to sort as unsigned.
 */
static struct op_error *sort_counts(struct packing *packing,
				    enum op_stream_kind kind)
{
	const struct op_count *counts = packing->from->counts.items;
	size_t total = packing->from->counts.count;
	struct op_sort_entry *order = packing->order;

	for (size_t i = 0; i < total; i++)
		order[i] = (struct op_sort_entry){ counts[i].key.stack, i };
	OP_TRY(op_sort(order, total));
	for (size_t i = 0; i < total; i++)
		order[i].key = (uint64_t)INT64_MIN ^
			       op_volume_block(packing->writer, kind,
					       counts[order[i].item].key.time);
	return op_sort(order, total);
}

static struct op_error *write_counts(struct packing *packing,
				     enum op_stream_kind kind)
{
	const struct op_sort_entry *order = packing->order;

	OP_TRY(sort_counts(packing, kind));
	for (size_t i = 0; i < packing->from->counts.count; i++) {
		if (!i || order[i].key != order[i - 1].key)
			OP_TRY(op_volume_begin_stream(
				packing->writer, kind,
				(int64_t)(order[i].key ^ (uint64_t)INT64_MIN)));
		OP_TRY(op_volume_add_count(
			packing->writer,
			packing->from->counts.items[order[i].item]));
	}
	return NULL;
}

struct op_error *op_volume_pack(struct op_volume_writer *writer,
				struct op_profile *profile)
{
	op_auto(packing) struct packing packing = { .writer = writer,
						    .from = profile };

	OP_TRY(build_head(&packing));
	OP_TRY(order_head(&packing));
	OP_TRY(write_head_and_stacks(&packing));
	packing.order =
		calloc(profile->counts.count + 1, sizeof(*packing.order));
	if (!packing.order)
		return op_error_nomem();
	OP_TRY(write_counts(&packing, OP_STREAM_COUNTS));
	op_for_each (count, &profile->counts) {
		count->key.stack =
			packing.head.stacks.items[count->key.stack].key.frame;
		count->key.task = packing.processes[count->key.task];
	}
	OP_TRY(write_counts(&packing, OP_STREAM_SUMS));
	OP_TRY(write_counts(&packing, OP_STREAM_TOTAL));
	return op_volume_end(writer);
}
