/*
 * op_import_samples.h: perf's samples in the form that the collector takes:
 * one event each, with the kernel's frames apart from the user's.
 */
#ifndef OP_IMPORT_SAMPLES_H
#define OP_IMPORT_SAMPLES_H
#include "libop/collect/op_repeats.h"
#include "libop/perf/op_perf_data.h"

struct op_last_count {
	struct {
		uint64_t id;
		uint64_t tid; /* 0 unless each thread counts for itself */
	} key;
	uint64_t count;
};

/** A sample whose user frames the kernel tells when it returns to them. */
struct op_deferred_sample {
	struct op_record record;
	uint64_t cookie;
	uint64_t *chain; /* its own copy of the kernel's frames */
};

struct op_deferring_thread {
	uint32_t key; /* the tid */
	OP_VECTOR(struct op_deferred_sample) samples;
};

/** Set the first three, which must outlive it, and that of repeats. */
struct op_import_samples {
	struct op_collector *collector;
	struct op_perf_data *data;
	const struct op_numbers *positions; /* from op_import_events() */
	OP_TABLE(struct op_last_count) counts;
	struct op_repeats repeats;
	OP_VECTOR(uint64_t) calls;
	OP_TABLE(struct op_deferring_thread) deferring;
	size_t deferred; /* how many samples wait in all */
};

/** Hand the sample @item, whole or damaged, to the collector. */
struct op_error *op_import_sample(struct op_import_samples *samples,
				  struct op_perf_item *item);
/** Complete the samples that have waited for the user frames in @item. */
struct op_error *op_import_user_frames(struct op_import_samples *samples,
				       const struct op_perf_item *item);
/** Hand on those of the thread @tid, or with OP_NONE all, that still wait. */
struct op_error *op_import_stop_waiting(struct op_import_samples *samples,
					uint32_t tid);
void op_import_samples_clear(struct op_import_samples *samples);
#endif
