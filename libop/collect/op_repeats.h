/*
 * op_repeats.h: a short cut for samples without stacks. Most are at an address
 * that their thread had before, and then count as that sample did.
 */
#ifndef OP_REPEATS_H
#define OP_REPEATS_H
#include "libop/collect/op_collector.h"

enum {
	OP_REPEAT_EPOCHS = 1024
};

/** A zeroed one is empty. */
struct op_repeats {
	struct op_repeat *recent;
	/* An entry holds while the sum of these is what it was. */
	uint32_t epoch, epochs[OP_REPEAT_EPOCHS]; /* the latter by pid */
};

/** op_collector_apply() for a sample, and a @collector that appends_counts. */
struct op_error *op_repeats_apply(struct op_repeats *repeats,
				  struct op_collector *collector,
				  const struct op_record *record);

/** Call this at each record that describes the process. */
static inline void op_repeats_forget_process(struct op_repeats *repeats, uint32_t pid)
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
