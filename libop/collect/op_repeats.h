/*
 * op_repeats.h: a short cut for samples without stacks. Most are at an address
 * that their thread had before, and then count as that sample did.
 */
#ifndef OP_REPEATS_H
#define OP_REPEATS_H
#include "libop/collect/op_collector.h"

enum {
	OP_REPEAT_EPOCHS = 1024,
	OP_REPEAT_BATCH = 32,
};

/** Where a sample was taken. */
struct op_repeat {
	uint64_t address, cgroup;
	uint32_t pid, tid;
	uint32_t stamp; /* its epoch, and the mode of the CPU; never 0 */
	uint32_t row; /* of the counts, once it has one */
};

struct op_waiting_sample {
	struct op_repeat place, *entry;
	/* Apart from cpu, as one load of both would wait for their stores. */
	uint32_t event;
	int64_t time;
	uint32_t cpu;
	uint64_t weight;
};

/** Set collector, which must have appends_counts, and zero the rest. */
struct op_repeats {
	struct op_collector *collector;
	struct op_repeat *recent;
	/* An entry holds while the sum of these is what it was. */
	uint32_t epoch, epochs[OP_REPEAT_EPOCHS]; /* the latter by pid */
	/* A batch's entries are fetched from memory side by side. */
	struct op_waiting_sample batch[OP_REPEAT_BATCH];
	size_t waiting;
};

/** op_collector_apply() for a sample, by op_repeats_settle() at the latest. */
struct op_error *op_repeats_add(struct op_repeats *repeats,
				const struct op_record *record);
/** Call this before any other record is applied, and before a flush. */
struct op_error *op_repeats_settle(struct op_repeats *repeats);

/** Call this at each record that describes the process. */
static inline void op_repeats_forget_process(struct op_repeats *repeats,
					     uint32_t pid)
{
	repeats->epochs[pid % OP_REPEAT_EPOCHS]++;
}

/** Call this after a flush, and when the kernel's code changes. */
static inline void op_repeats_forget(struct op_repeats *repeats)
{
	repeats->epoch++;
}

void op_repeats_clear(struct op_repeats *repeats);
#endif
