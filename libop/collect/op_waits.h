/* op_waits.h: the events that waits are stored under, and their counts. */
#ifndef OP_WAITS_H
#define OP_WAITS_H
#include "libop/collect/op_collector.h"

/** Add an event and an account for each enum op_wait_kind. */
struct op_error *op_waits_add_events(struct op_profile *profile);

/**
 * Store the wait @record under the task, CPU and stack of @count. It becomes a
 * sample for each of its kinds and each unit of time that it covers. Each of
 * those is accounted for as stored, and with the OP_STACKS_* of @counters.
 */
struct op_error *op_waits_store(struct op_collector *collector,
				const struct op_record *record,
				struct op_count count,
				const uint64_t counters[OP_COUNTERS]);
#endif
