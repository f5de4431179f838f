#include "libop/perf/op_batch.h"

#include <limits.h>

#include "libop/perf/op_chain.h"
#include "libop/perf/op_duplicates.h"
#include "libop/perf/op_parts.h"
#include "libop/perf/op_wait_record.h"
#include "libutil/op_time.h"

enum {
	/* A mapping with the longest path, after a LOST record. */
	LARGEST_PROCESS_RECORD = PATH_MAX + 256,
	USUAL_ROOM = 1 << 20
};

/* Stands before each record's bytes. */
struct envelope {
	uint32_t cpu;
	uint32_t from_process_ring;
	int64_t gap_until; /* if not 0, no record follows */
	struct op_stack_copy stack; /* which is cut out of the record */
	struct op_parts parts; /* which follow the record */
	struct op_stack_copy handed; /* where their pieces lie */
};

/* Relies on the fields that op_sampler.c asks for. */
static int64_t time_of_next(const struct op_ring *ring, size_t size)
{
	const size_t word = sizeof(uint64_t);
	struct perf_event_header header;
	int64_t time = 0;

	op_ring_copy(ring, 0, &header, sizeof(header));
	/* After the header, id, address and task; or before the id at the end.
	 */
	size_t offset =
		header.type == PERF_RECORD_SAMPLE ? 4 * word : size - 2 * word;

	if (offset < size)
		op_ring_copy(ring, offset, &time, word);
	return time;
}

static struct envelope *envelope_of(const struct op_batch *batch,
				    const struct op_sort_entry *entry)
{
	return (void *)(batch->bytes.items + entry->item);
}

/* Adds an envelope, and room for @size bytes after it. */
static struct op_error *add_envelope(struct op_batch *batch,
				     const struct op_cpu_ring *from,
				     size_t size, struct envelope **ret)
{
	struct op_sort_entry entry = { from->last_time, batch->bytes.count };

	OP_TRY(op_vector_reserve(&batch->bytes, sizeof(**ret) + size));
	OP_TRY(op_vector_push(&batch->order, entry));
	*ret = envelope_of(batch, &entry);
	**ret = (struct envelope){ .cpu = from->cpu,
				   .from_process_ring = from->for_processes };
	batch->bytes.count += sizeof(**ret) + size;
	return NULL;
}

/* Of the next record, which has @size bytes; 0 beyond them. */
static uint64_t word_at(const struct op_ring *ring, size_t size, uint64_t index)
{
	uint64_t word = 0;

	if (index < size / sizeof(word))
		op_ring_copy(ring, index * sizeof(word), &word, sizeof(word));
	return word;
}

/*
 * The size of the next sample's copy of the stack, or 0. It is less than was
 * asked for near the end of the address space, as without randomization.
 */
static size_t size_of_copy(struct op_sampler *sampler,
			   const struct op_ring *ring, size_t size)
{
	struct perf_event_header header;
	uint64_t id = word_at(ring, size, 1);
	const struct op_open_source *opened =
		op_table_find(&sampler->opened, &id);

	op_ring_copy(ring, 0, &header, sizeof(header));
	if (header.type != PERF_RECORD_SAMPLE || !opened)
		return 0;
	const struct perf_event_attr *attr =
		&sampler->sources.items[opened->source].attr;
	/* The header, id, address, task and time; kernel frames; registers. */
	uint64_t at = 5 + !!(attr->sample_type & PERF_SAMPLE_PERIOD);

	at += 1 + word_at(ring, size, at);
	at += 1 + (word_at(ring, size, at) ?
			   __builtin_popcountll(attr->sample_regs_user) :
			   0);
	uint64_t copy_size = word_at(ring, size, at);
	uint64_t others = (at + 2 + sampler->has_cgroups) * sizeof(uint64_t);

	return others < size && copy_size == size - others ? copy_size : 0;
}

/* Such a sample ends with the copy, how much of it is used, and its cgroup. */
static struct op_error *add_without_stack(struct op_batch *batch,
					  const struct op_cpu_ring *from,
					  size_t size, size_t copy_size,
					  size_t cgroup_size)
{
	const struct op_ring *ring = &from->ring;
	size_t head = size - cgroup_size - sizeof(uint64_t) - copy_size;
	struct envelope *envelope;
	uint64_t used;

	OP_TRY(add_envelope(batch, from, head + cgroup_size, &envelope));
	struct perf_event_header *header = (void *)(envelope + 1);

	op_ring_copy(ring, 0, header, head);
	op_ring_copy(ring, head + copy_size, &used, sizeof(used));
	op_ring_copy(ring, size - cgroup_size, (char *)header + head,
		     cgroup_size);
	header->size = head + cgroup_size;
	envelope->stack = (struct op_stack_copy){
		ring->data, ring->size, (ring->tail + head) & (ring->size - 1),
		OP_MIN(used, (uint64_t)copy_size), NULL
	};
	return NULL;
}

static struct op_error *add(struct op_batch *batch, struct op_sampler *sampler,
			    const struct op_cpu_ring *from, size_t size)
{
	size_t copy_size = sampler->copies_stacks && !from->for_processes ?
				   size_of_copy(sampler, &from->ring, size) :
				   0;
	struct envelope *envelope;

	if (copy_size)
		return add_without_stack(
			batch, from, size, copy_size,
			sampler->has_cgroups ? sizeof(uint64_t) : 0);
	OP_TRY(add_envelope(batch, from, size, &envelope));
	op_ring_copy(&from->ring, 0, envelope + 1, size);
	return NULL;
}

/* Give the record that was added last the parts that came before it. */
static struct op_error *add_parts(struct op_batch *batch, struct op_parts parts,
				  struct op_ring start)
{
	OP_TRY(op_vector_reserve(&batch->bytes, op_parts_size(&parts)));
	struct envelope *envelope =
		envelope_of(batch, &batch->order.items[batch->order.count - 1]);

	envelope->parts = parts;
	envelope->handed = op_parts_gather(
		&parts, start, batch->bytes.items + batch->bytes.count);
	batch->bytes.count += op_parts_size(&parts);
	return NULL;
}

/* Parts stay in the ring until their sample can be taken with them. */
static struct op_error *take_next(struct op_batch *batch,
				  struct op_sampler *sampler,
				  struct op_cpu_ring *from, int64_t horizon,
				  bool *took)
{
	struct op_ring *ring = &from->ring, start = *ring;
	struct op_parts parts =
		from->walks ? op_parts_skip(ring, from->walks, &start) :
			      (struct op_parts){};
	size_t size = op_ring_next_size(ring);
	int64_t time =
		size ? time_of_next(ring, size) + sampler->clock_offset : 0;

	*took = size && time <= horizon;
	if (!*took) {
		if (parts.walk_size)
			*ring = start;
		return NULL;
	}
	from->last_time = time;
	OP_TRY(add(batch, sampler, from, size));
	if (parts.walk_size)
		OP_TRY(add_parts(batch, parts, start));
	op_ring_skip(ring, size);
	return NULL;
}

struct op_error *op_batch_take(struct op_batch *batch,
			       struct op_sampler *sampler,
			       struct op_cpu_ring *ring, int64_t horizon)
{
	struct envelope *gap;

	op_ring_begin(&ring->ring);
	for (bool took = true; took;)
		OP_TRY(take_next(batch, sampler, ring, horizon, &took));
	/*
	 * The kernel tells of a loss only with its next record, when samples
	 * would have been named from stale maps. A full ring tells at once.
	 */
	if (!ring->for_processes ||
	    op_ring_end(&ring->ring) >= LARGEST_PROCESS_RECORD)
		return NULL;
	OP_TRY(add_envelope(batch, ring, 0, &gap));
	gap->gap_until = op_now(CLOCK_MONOTONIC);
	return NULL;
}

static bool rescue(struct op_batch *batch, struct op_stack_copy *stack,
		   size_t *bytes)
{
	if (!stack->size || stack->moved)
		return true;
	unsigned char *moved = malloc(stack->size);

	if (!moved)
		return false;
	op_stack_copy_get(stack, 0, moved, stack->size);
	__atomic_store_n(&stack->moved, moved, __ATOMIC_RELEASE);
	batch->has_moved_stacks = true;
	*bytes += stack->size;
	return true;
}

bool op_batch_rescue(struct op_batch *batch, size_t *bytes)
{
	for (size_t i = __atomic_load_n(&batch->applied, __ATOMIC_ACQUIRE);
	     i < batch->order.count; i++) {
		struct envelope *envelope =
			envelope_of(batch, &batch->order.items[i]);

		if (!rescue(batch, &envelope->stack, bytes) ||
		    !rescue(batch, &envelope->handed, bytes))
			return false;
	}
	return true;
}

struct op_error *op_batch_sort(struct op_batch *batch)
{
	return op_sort(batch->order.items, batch->order.count);
}

static void adapt_loss(const struct op_sampler *sampler,
		       const struct envelope *envelope,
		       struct op_record *record)
{
	if (sampler->counts_losses)
		record->lost.records =
			0; /* op_sampler_read() has them, by event */
	if (envelope->from_process_ring)
		record->type = OP_RECORD_GAP;
}

/* Precise counters tell of samples that they dropped, which no total holds. */
static void decode_dropped(const struct perf_event_header *header,
			   struct op_record *record)
{
	record->type = OP_RECORD_LOST_SAMPLES;
	record->lost.until = 0;
	memcpy(&record->lost.records, header + 1, sizeof(uint64_t));
}

static void attach_parts(const struct envelope *envelope,
			 struct op_record *record)
{
	const struct perf_event_header *header = (const void *)(envelope + 1);
	const unsigned char *walk =
		(const unsigned char *)header + header->size;
	const struct op_parts *parts = &envelope->parts;

	if (parts->walk_size && parts->tid == record->tid)
		record->sample.handed = (struct op_handed_walk){
			walk, parts->walk_size, &envelope->handed,
			(const void *)(walk + parts->walk_size),
			parts->piece_count
		};
}

static void decode(struct op_sampler *sampler, const struct envelope *envelope,
		   struct op_record *record)
{
	const struct perf_event_header *header = (const void *)(envelope + 1);
	uint64_t id = op_record_event_id(header);
	const struct op_open_source *opened =
		op_table_find(&sampler->opened, &id);

	if (!opened && header->type == PERF_RECORD_SAMPLE) {
		record->type = OP_RECORD_DAMAGED_SAMPLE;
		return;
	}
	const struct op_source *source =
		&sampler->sources.items[opened ? opened->source : 0];
	bool idle_only = source->role == OP_ROLE_IDLE_SAMPLES;

	record->event = source->event;
	record->time -= sampler->clock_offset;
	op_record_decode(header, &source->attr, record);
	record->time += sampler->clock_offset;
	if (record->type == OP_RECORD_GAP)
		record->lost.until += sampler->clock_offset;
	if (opened && op_is_duplicate(sampler, opened, record))
		record->type = OP_RECORD_OTHER;
	if (record->type == OP_RECORD_SAMPLE) {
		record->sample.idle_only = idle_only;
		record->sample.stack = &envelope->stack;
		attach_parts(envelope, record);
		if (source->role == OP_ROLE_WAITS)
			op_wait_decode(header, sampler->clock_offset, record);
		else if (!source->attr.exclude_callchain_user)
			op_chain_split(&record->sample);
	} else if (record->type == OP_RECORD_LOST_SAMPLES)
		adapt_loss(sampler, envelope, record);
	else if (header->type == PERF_RECORD_LOST_SAMPLES &&
		 header->size > sizeof(*header))
		decode_dropped(header, record);
	else if (record->type == OP_RECORD_THROTTLE && idle_only)
		record->type = OP_RECORD_OTHER;
}

/*
 * Kernel code that is older than the recording is named by asking the kernel,
 * which has forgotten what it removed during this batch. Its removal tells.
 */
static struct op_error *announce_removed_code(const struct op_batch *batch,
					      const struct op_sampler *sampler,
					      op_record_handler *handler,
					      void *context)
{
	op_for_each (entry, &batch->order) {
		const struct envelope *envelope = envelope_of(batch, entry);
		const struct perf_event_header *header =
			(const void *)(envelope + 1);
		struct op_record record = {};

		if (envelope->gap_until)
			break;
		if (!envelope->from_process_ring ||
		    header->type != PERF_RECORD_KSYMBOL)
			continue;
		op_record_decode(header, &sampler->sources.items[0].attr,
				 &record);
		/* What is removed after an addition may not have been there. */
		if (record.type != OP_RECORD_KERNEL_CODE ||
		    !record.code.removed)
			break;
		record.code.removed = false;
		OP_TRY(handler(context, &record));
	}
	return NULL;
}

struct op_error *op_batch_apply(struct op_batch *batch,
				struct op_sampler *sampler,
				op_record_handler *handler, void *context)
{
	OP_TRY(announce_removed_code(batch, sampler, handler, context));
	op_for_each (entry, &batch->order) {
		const struct envelope *envelope = envelope_of(batch, entry);
		struct op_record record = { .type = OP_RECORD_GAP,
					    .cpu = envelope->cpu,
					    .time = entry->key,
					    .lost.until = envelope->gap_until };

		if (!envelope->gap_until)
			decode(sampler, envelope, &record);
		OP_TRY(handler(context, &record));
		__atomic_store_n(&batch->applied, batch->applied + 1,
				 __ATOMIC_RELEASE);
	}
	return NULL;
}

void op_batch_reset(struct op_batch *batch)
{
	for (size_t i = 0; batch->has_moved_stacks && i < batch->order.count;
	     i++) {
		const struct envelope *envelope =
			envelope_of(batch, &batch->order.items[i]);

		free(envelope->stack.moved);
		free(envelope->handed.moved);
	}
	batch->has_moved_stacks = false;
	/* The room that one storm took is not kept for good. */
	if (batch->bytes.capacity >
	    OP_MAX(8 * batch->bytes.count, (size_t)USUAL_ROOM)) {
		op_vector_clear(&batch->bytes);
		op_vector_clear(&batch->order);
	}
	batch->bytes.count = batch->order.count = batch->applied = 0;
}

void op_batch_clear(struct op_batch *batch)
{
	op_batch_reset(batch);
	op_vector_clear(&batch->bytes);
	op_vector_clear(&batch->order);
}
