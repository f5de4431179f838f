/* Merging the steps of all buffers into the order of time. */
#include "libop/pt/op_pt_pool.h"
#include "libop/pt/op_pt_private.h"

/* One buffer, and its stretches that are being decoded. */
struct lane {
	const struct op_pt_buffer *buffer;
	struct op_pt_cursor cursor;
	struct op_pt_job *first, *last;
	size_t job_count;
	size_t next_step; /* of the first job, which is ready */
	struct op_pt_task task;
	int64_t time; /* of that step; it never goes back */
};

struct walk {
	struct op_pt_trace *trace;
	const struct op_pt_visitor *visitor;
	struct op_pt_pool pool;
	OP_VECTOR(struct lane) lanes;
	OP_VECTOR(struct lane *) heap; /* of those with steps, earliest first */
	struct op_pt_job *spare;
	size_t jobs_ahead; /* for each lane */
};

static void free_jobs(struct op_pt_job *job)
{
	while (job) {
		op_auto(free) struct op_pt_job *done = job;

		job = done->next;
		op_error_destroy(done->error);
		op_pt_flow_clear(&done->flow);
	}
}

static void op_drop_walk(struct walk *walk)
{
	op_pt_pool_stop(&walk->pool);
	op_for_each (lane, &walk->lanes)
		free_jobs(lane->first);
	free_jobs(walk->spare);
	op_vector_clear(&walk->lanes);
	op_vector_clear(&walk->heap);
}

static struct op_pt_task owner_of(const struct walk *walk,
				  const struct op_pt_buffer *buffer)
{
	return (struct op_pt_task){
		.buffer = buffer - walk->trace->buffers.all.items,
		.cpu = buffer->key.cpu,
		.pid = OP_NONE,
		.tid = buffer->tid,
		.comm = "<...>",
	};
}

static struct op_error *add_job(struct walk *walk, struct lane *lane)
{
	struct op_pt_job *job = walk->spare ?: calloc(1, sizeof(*job));

	if (!job)
		return op_error_nomem();
	walk->spare = op_take(&job->next);
	*(lane->first ? &lane->last->next : &lane->first) = job;
	lane->last = job;
	lane->job_count++;
	op_pt_flow_reset(&job->flow);
	job->flow.trace = walk->trace;
	job->flow.owner = owner_of(walk, lane->buffer);
	job->flow.begin = walk->visitor->begin;
	OP_TRY(op_pt_buffer_read(lane->buffer, walk->trace->buffers.fd,
				 &lane->cursor, &job->flow.stretch));
	op_pt_pool_add(&walk->pool, job);
	return NULL;
}

static struct op_error *add_jobs(struct walk *walk, struct lane *lane)
{
	while (lane->job_count < walk->jobs_ahead &&
	       lane->cursor.piece < lane->buffer->pieces.count)
		OP_TRY(add_job(walk, lane));
	return NULL;
}

static struct op_error *take_more_steps(struct walk *walk, struct lane *lane)
{
	struct op_pt_job *job = lane->first;

	lane->next_step = 0;
	if (!job->flow.is_done)
		return op_pt_flow_run(&job->flow, walk->pool.short_cuts);
	lane->first = job->next;
	lane->job_count--;
	job->next = walk->spare;
	walk->spare = job;
	OP_TRY(add_jobs(walk, lane));
	return lane->first ? op_pt_pool_finish(&walk->pool, lane->first) : NULL;
}

/* Afterwards it has a next step, or else no job. */
static struct op_error *find_step(struct walk *walk, struct lane *lane)
{
	while (lane->first && lane->next_step == lane->first->flow.steps.count)
		OP_TRY(take_more_steps(walk, lane));
	if (lane->first)
		lane->time = OP_MAX(
			lane->time,
			lane->first->flow.steps.items[lane->next_step].time);
	return NULL;
}

static bool comes_first(const struct lane *a, const struct lane *b)
{
	return a->time != b->time ? a->time < b->time : a < b;
}

/* The position of the earlier child of @parent; the heap's count if none. */
static size_t earlier_child(const struct walk *walk, size_t parent)
{
	struct lane *const *heap = walk->heap.items;
	size_t child = 2 * parent + 1;

	if (child + 1 >= walk->heap.count)
		return OP_MIN(child, walk->heap.count);
	return child + comes_first(heap[child + 1], heap[child]);
}

static void sink(struct walk *walk, size_t at)
{
	struct lane **heap = walk->heap.items;

	for (size_t child;
	     (child = earlier_child(walk, at)) < walk->heap.count &&
	     comes_first(heap[child], heap[at]);
	     at = child) {
		struct lane *parent = heap[at];

		heap[at] = heap[child];
		heap[child] = parent;
	}
}

/* Visit the next steps of one task, as far as @limit. */
static struct op_error *visit_steps(struct walk *walk, struct lane *lane,
				    int64_t limit)
{
	const struct op_pt_flow *flow = &lane->first->flow;
	struct op_pt_step *first = &flow->steps.items[lane->next_step];
	struct op_pt_step *end = &flow->steps.items[flow->steps.count];
	int64_t time = lane->time;

	if (first->kind == OP_PT_TASK)
		lane->task = flow->tasks.items[first++->count];
	struct op_pt_step *step = first;

	for (; step < end && step->time <= limit; step++) {
		if (step->time < time)
			step->time = time;
		time = step->time;
		if (step->kind == OP_PT_TASK)
			break;
		if (step->kind == OP_PT_GAP)
			op_pt_count_gap(walk->trace, step);
	}
	lane->time = time;
	lane->next_step = step - flow->steps.items;
	return step == first ?
		       NULL :
		       walk->visitor->visit(walk->visitor->context, &lane->task,
					    first, step - first);
}

static struct op_error *open_lanes(struct walk *walk)
{
	const struct op_pt_buffers *buffers = &walk->trace->buffers;

	walk->jobs_ahead =
		1 + (4 * walk->pool.helper_count + buffers->all.count - 1) /
			    buffers->all.count;
	op_for_each (buffer, &buffers->all)
		OP_TRY(op_vector_push(
			&walk->lanes,
			(struct lane){ .buffer = buffer,
				       .task = owner_of(walk, buffer) }));
	op_for_each (lane, &walk->lanes)
		OP_TRY(add_jobs(walk, lane));
	op_for_each (lane, &walk->lanes) {
		OP_TRY(op_pt_pool_finish(&walk->pool, lane->first));
		OP_TRY(find_step(walk, lane));
		if (lane->first)
			OP_TRY(op_vector_push(&walk->heap, lane));
	}
	for (size_t i = walk->heap.count; i--;)
		sink(walk, i);
	return NULL;
}

static struct op_error *merge(struct walk *walk)
{
	struct lane **heap = walk->heap.items;
	int64_t end = walk->visitor->end;

	while (walk->heap.count && heap[0]->time < end) {
		size_t rival = earlier_child(walk, 0);
		int64_t limit = rival < walk->heap.count ? heap[rival]->time :
							   INT64_MAX;

		OP_TRY(visit_steps(walk, heap[0], OP_MIN(limit, end - 1)));
		OP_TRY(find_step(walk, heap[0]));
		if (!heap[0]->first)
			heap[0] = heap[--walk->heap.count];
		sink(walk, 0);
	}
	return NULL;
}

struct op_error *op_pt_walk(struct op_pt_trace *trace,
			    const struct op_pt_visitor *visitor)
{
	op_auto(walk) struct walk walk = { .trace = trace, .visitor = visitor };

	op_pt_forget_gaps(trace);
	OP_TRY(op_pt_pool_start(&walk.pool, true));
	OP_TRY(open_lanes(&walk));
	return merge(&walk);
}

struct op_error *op_pt_start(struct op_pt_trace *trace, int64_t *ret)
{
	const struct op_pt_visitor nobody = {};
	op_auto(walk) struct walk walk = { .trace = trace, .visitor = &nobody };

	*ret = 0;
	OP_TRY(op_pt_pool_start(&walk.pool, false));
	OP_TRY(open_lanes(&walk));
	/* A gap at the very start has no time. */
	op_for_each (lane, &walk.heap)
		op_for_each (step, &(*lane)->first->flow.steps)
			if (step->time && (!*ret || step->time < *ret))
				*ret = step->time;
	return NULL;
}
