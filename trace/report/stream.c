#include "trace/report/stream.h"

/* Every event begins with its type, flags, preempt count and task. */
enum {
	AT_FLAGS = 2,
	AT_PREEMPT_COUNT = 3,
	AT_TID = 4,
	COMMON_SIZE = 8
};

/* At equal times the first instance goes first, and then the lowest CPU. */
static bool precedes(const struct trace_lane *a, const struct trace_lane *b)
{
	return a->ring.time < b->ring.time ||
	       (a->ring.time == b->ring.time && a < b);
}

static void sift_down(struct trace_stream *stream, size_t at)
{
	struct trace_lane **heap = stream->heap, *lane = heap[at];

	for (size_t child; (child = 2 * at + 1) < stream->heap_size;
	     at = child) {
		child += child + 1 < stream->heap_size &&
			 precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], lane))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

static void foresee_loss(struct trace_stream *stream,
			 const struct trace_ring *ring)
{
	if (ring->follows_loss)
		stream->blind_until[ring->place->cpu] =
			ring->data ? ring->time : INT64_MAX;
}

struct op_error *trace_stream_rewind(struct trace_stream *stream)
{
	stream->heap_size = stream->unknown_events = 0;
	stream->event.type = NULL;
	memset(stream->blind_until, 0,
	       stream->file.cpu_count * sizeof(int64_t));
	for (size_t i = 0; i < stream->file.rings.count; i++) {
		struct trace_lane *lane = &stream->lanes[i];

		*lane = (struct trace_lane){ .ring = lane->ring,
					     .last_time = -1 };
		OP_TRY(trace_ring_start(&lane->ring, &stream->file,
					&stream->file.rings.items[i]));
		foresee_loss(stream, &lane->ring);
		if (lane->ring.data)
			stream->heap[stream->heap_size++] = lane;
	}
	for (size_t i = stream->heap_size; i--;)
		sift_down(stream, i);
	stream->start = stream->heap_size ? stream->heap[0]->ring.time : 0;
	return trace_tasks_reset(&stream->tasks, stream->file.cmdlines);
}

static bool decode(struct trace_stream *stream, const struct trace_ring *ring,
		   struct trace_event *event)
{
	bool big = stream->file.big_endian;

	event->type = ring->size < COMMON_SIZE ?
			      NULL :
			      trace_types_find(&stream->types,
					       trace_load(ring->data, 2, big));
	if (!event->type)
		return false;
	event->time = ring->time;
	event->cpu = ring->place->cpu;
	event->instance = ring->place->instance;
	event->tid = (int32_t)trace_load(ring->data + AT_TID, 4, big);
	event->flags = ring->data[AT_FLAGS];
	event->preempt_count = ring->data[AT_PREEMPT_COUNT];
	event->data = ring->data;
	event->size = ring->size;
	return true;
}

static struct trace_naming naming_of(const struct trace_type *type)
{
	if (trace_type_is(type, "sched", "sched_switch"))
		return (struct trace_naming){
			true,
			{ trace_type_field(type, "prev_pid"),
			  trace_type_field(type, "next_pid") },
			{ trace_type_field(type, "prev_comm"),
			  trace_type_field(type, "next_comm") },
		};
	if (trace_type_is(type, "sched", "sched_wakeup") ||
	    trace_type_is(type, "sched", "sched_wakeup_new"))
		return (struct trace_naming){ true,
					      { trace_type_field(type, "pid") },
					      { trace_type_field(type,
								 "comm") } };
	return (struct trace_naming){ .known = true };
}

/* The kernel saves few names, but the scheduler's events carry more. */
static struct op_error *learn_names(struct trace_stream *stream,
				    const struct trace_event *event)
{
	struct trace_naming *naming = &stream->namings[event->type->index];

	if (!naming->known)
		*naming = naming_of(event->type);
	for (int i = 0; i < 2 && naming->tids[i] && naming->comms[i]; i++) {
		int32_t tid = (int32_t)trace_field_bits(naming->tids[i], event);

		if (tid && !op_table_find(&stream->tasks.names, &tid))
			OP_TRY(trace_tasks_learn(
				&stream->tasks, tid,
				trace_field_text(naming->comms[i], event)));
	}
	return NULL;
}

static const struct trace_loss *take_loss(struct trace_stream *stream,
					  struct trace_lane *lane)
{
	const struct trace_ring *ring = &lane->ring;

	lane->lost += ring->lost;
	lane->uncounted_losses += !ring->lost;
	stream->loss = (struct trace_loss){
		.begin = lane->last_time < 0 ? stream->start : lane->last_time,
		.end = ring->time,
		.cpu = ring->place->cpu,
		.count = ring->lost,
		.instance = ring->place->instance,
	};
	return &stream->loss;
}

static const struct trace_event *take_event(struct trace_stream *stream,
					    const struct trace_ring *ring)
{
	struct trace_event *event = &stream->event;

	if (!decode(stream, ring, event)) {
		stream->unknown_events++;
		return NULL;
	}
	event->data = memcpy(stream->record, ring->data, ring->size);
	memset(stream->record + ring->size, 0, 8);
	event->comm = trace_task_name(&stream->tasks, event->tid);
	return event;
}

struct op_error *trace_stream_next(struct trace_stream *stream,
				   const struct trace_event **event,
				   const struct trace_loss **loss)
{
	*event = NULL;
	*loss = NULL;
	if (stream->event.type)
		OP_TRY(learn_names(stream, &stream->event));
	while (stream->heap_size && !*event && !*loss) {
		struct trace_lane *lane = stream->current = stream->heap[0];

		if (lane->ring.follows_loss)
			*loss = take_loss(stream, lane);
		*event = take_event(stream, &lane->ring);
		lane->last_time = lane->ring.time;
		lane->taken++;
		OP_TRY(trace_ring_advance(&lane->ring));
		foresee_loss(stream, &lane->ring);
		if (!lane->ring.data)
			stream->heap[0] = stream->heap[--stream->heap_size];
		sift_down(stream, 0);
	}
	return NULL;
}

static bool is_next_of_instance(const struct trace_stream *stream,
				const struct trace_lane *lane)
{
	for (size_t i = 0; stream->heap[0] != lane && i < stream->heap_size;
	     i++)
		if (stream->heap[i]->ring.place->instance ==
			    lane->ring.place->instance &&
		    precedes(stream->heap[i], lane))
			return false;
	return true;
}

bool trace_stream_peek(struct trace_stream *stream, struct trace_event *ret)
{
	const struct trace_ring *ring = &stream->current->ring;

	return ring->data && !ring->follows_loss &&
	       is_next_of_instance(stream, stream->current) &&
	       decode(stream, ring, ret);
}

struct op_error *trace_stream_open(const char *path, struct trace_stream **ret)
{
	op_auto(trace_stream) struct trace_stream *stream =
		calloc(1, sizeof(*stream));

	if (!stream)
		return op_error_nomem();
	OP_TRY(dat_open(path, &stream->file));
	OP_TRY(trace_types_init(&stream->types, &stream->file));
	OP_TRY(trace_strings_read(&stream->strings, stream->file.printk));
	size_t rings = stream->file.rings.count + 1;

	stream->symbols.kallsyms = stream->file.kallsyms;
	stream->lanes = calloc(rings, sizeof(*stream->lanes));
	stream->heap = calloc(rings, sizeof(struct trace_lane *));
	stream->blind_until =
		calloc(stream->file.cpu_count + 1, sizeof(int64_t));
	stream->namings = calloc(stream->types.entries.count + 1,
				 sizeof(*stream->namings));
	stream->record = calloc(1, TRACE_LARGEST_PAGE + TRACE_FIELD_REACH);
	if (!stream->lanes || !stream->heap || !stream->blind_until ||
	    !stream->namings || !stream->record)
		return op_error_nomem();
	OP_TRY(trace_stream_rewind(stream));
	*ret = op_take(&stream);
	return NULL;
}

void trace_stream_close(struct trace_stream *stream)
{
	if (!stream)
		return;
	for (size_t i = 0; stream->lanes && i < stream->file.rings.count; i++)
		trace_ring_clear(&stream->lanes[i].ring);
	free(stream->lanes);
	free(stream->heap);
	free(stream->blind_until);
	free(stream->namings);
	free(stream->record);
	op_table_clear(&stream->tasks.names);
	op_table_clear(&stream->strings.table);
	trace_symbols_clear(&stream->symbols);
	trace_types_clear(&stream->types);
	dat_close(&stream->file);
	free(stream);
}
