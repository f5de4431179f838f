/*
 * comms.h: the names of traced tasks. The kernel remembers only the last 128 or
 * some thousands, and resizing that memory would wipe it for other tracers.
 */
#ifndef TRACE_RECORD_COMMS_H
#define TRACE_RECORD_COMMS_H
#include "libutil/op_table.h"

struct trace_comm {
	uint32_t key; /* the tid */
	char name[16];
};

/** A zeroed one is empty. */
struct trace_comms {
	OP_TABLE(struct trace_comm) table;
	int64_t due; /* of the next update, by CLOCK_MONOTONIC */
};

/** Add what the kernel remembers now. A later name replaces an earlier one. */
struct op_error *trace_comms_update(struct trace_comms *comms);

static inline void op_drop_trace_comms(struct trace_comms *comms)
{
	op_table_clear(&comms->table);
}
#endif
