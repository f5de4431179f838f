/* op_batch.h: records copied out of many rings, to be applied in time order. */
#ifndef OP_BATCH_H
#define OP_BATCH_H
#include "libop/perf/op_record.h"
#include "libop/perf/op_ring.h"
#include "libop/perf/op_sampler.h"
#include "libutil/op_sort.h"

/** A zeroed one is empty. */
struct op_batch {
	struct op_buffer bytes;
	OP_VECTOR(struct op_sort_entry) order; /* times, and offsets in bytes */
	size_t applied; /* of order; other threads may read it */
	bool has_moved_stacks;
};

/** A CPU has two, so that samples cannot crowd out process records. */
struct op_cpu_ring {
	struct op_ring ring;
	int fd;
	uint32_t cpu;
	bool for_processes;
	uint64_t walks; /* the id of the event that writes parts to it, or 0 */
	int64_t last_time; /* of the last record taken */
};

/**
 * Move the records up to the time @horizon from @ring to @batch. If that time
 * had passed before any ring was read, no later batch has an earlier cause.
 * Copies of stacks stay where they are, so call op_ring_end() on a sample ring
 * only once they have been applied or rescued.
 */
struct op_error *op_batch_take(struct op_batch *batch,
			       struct op_sampler *sampler,
			       struct op_cpu_ring *ring, int64_t horizon);
/**
 * Move the stacks that have yet to be applied to the heap, and add their size
 * to
 * @bytes. Another thread may be in op_batch_apply(). False without memory.
 */
bool op_batch_rescue(struct op_batch *batch, size_t *bytes);
struct op_error *op_batch_sort(struct op_batch *batch);

typedef struct op_error *op_record_handler(void *context,
					   const struct op_record *record);

/** Decode, in their order, the records that the events of @sampler wrote. */
struct op_error *op_batch_apply(struct op_batch *batch,
				struct op_sampler *sampler,
				op_record_handler *handler, void *context);
/** Empty @batch, keeping its memory for the next. */
void op_batch_reset(struct op_batch *batch);
void op_batch_clear(struct op_batch *batch);
#endif
