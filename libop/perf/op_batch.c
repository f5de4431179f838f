#include "libop/perf/op_batch.h"

#include <limits.h>

#include "libutil/op_time.h"

/* A mapping with the longest path, after a LOST record. */
enum {
	LARGEST_PROCESS_RECORD = PATH_MAX + 256
};

/* Stands before each record's bytes. */
struct envelope {
	uint32_t cpu;
	uint32_t from_process_ring;
	int64_t gap_until; /* if not 0, no record follows */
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

/* A @size of 0 marks a gap. */
static struct op_error *add(struct op_batch *batch,
			    const struct op_cpu_ring *from, size_t size)
{
	struct envelope envelope = { from->cpu, from->for_processes,
				     size ? 0 : op_now(CLOCK_MONOTONIC) };
	struct op_sort_entry entry = { from->last_time, batch->bytes.count };

	OP_TRY(op_vector_reserve(&batch->bytes, sizeof(envelope) + size));
	OP_TRY(op_vector_push(&batch->order, entry));
	op_ring_copy(&from->ring, 0,
		     mempcpy(batch->bytes.items + batch->bytes.count, &envelope,
			     sizeof(envelope)),
		     size);
	batch->bytes.count += sizeof(envelope) + size;
	return NULL;
}

struct op_error *op_batch_take(struct op_batch *batch, struct op_cpu_ring *ring,
			       int64_t horizon)
{
	op_ring_begin(&ring->ring);
	for (size_t size; (size = op_ring_next_size(&ring->ring));) {
		int64_t time = time_of_next(&ring->ring, size);

		if (time > horizon)
			break;
		ring->last_time = time;
		OP_TRY(add(batch, ring, size));
		op_ring_skip(&ring->ring, size);
	}
	/*
	 * The kernel tells of a loss only with its next record, when samples
	 * would have been named from stale maps. A full ring tells at once.
	 */
	if (op_ring_end(&ring->ring) < LARGEST_PROCESS_RECORD &&
	    ring->for_processes)
		return add(batch, ring, 0);
	return NULL;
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
	op_record_decode(header, &source->attr, record);
	if (record->type == OP_RECORD_SAMPLE)
		record->sample.idle_only = idle_only;
	else if (record->type == OP_RECORD_LOST_SAMPLES)
		adapt_loss(sampler, envelope, record);
	else if (record->type == OP_RECORD_THROTTLE && idle_only)
		record->type = OP_RECORD_OTHER;
}

struct op_error *op_batch_apply(struct op_batch *batch,
				struct op_sampler *sampler,
				op_record_handler *handler, void *context)
{
	OP_TRY(op_sort(batch->order.items, batch->order.count));
	op_for_each (entry, &batch->order) {
		const struct envelope *envelope =
			(const void *)(batch->bytes.items + entry->item);
		struct op_record record = { .type = OP_RECORD_GAP,
					    .cpu = envelope->cpu,
					    .time = entry->key,
					    .lost.until = envelope->gap_until };

		if (!envelope->gap_until)
			decode(sampler, envelope, &record);
		OP_TRY(handler(context, &record));
	}
	batch->bytes.count = batch->order.count = 0;
	return NULL;
}

void op_batch_clear(struct op_batch *batch)
{
	op_vector_clear(&batch->bytes);
	op_vector_clear(&batch->order);
}
