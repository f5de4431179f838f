/*
 * op_pt_flow.h: following the code through one stretch of trace. Each period
 * from a PSB to the next is decoded by itself, so any thread may take any
 * stretch. A period that proves wrong is dropped whole, since a damaged packet
 * may look like a good one for a while.
 */
#ifndef OP_PT_FLOW_H
#define OP_PT_FLOW_H
#include <intel-pt.h>

#include "libop/pt/op_pt_buffers.h"
#include "libop/pt/op_pt_clock.h"

enum {
	OP_PT_RETURNS = 64, /* that the CPU remembers */
	OP_PT_SHORT_CUTS = 1 << 15,
};

/** Each decoding thread has OP_PT_SHORT_CUTS of these, zeroed at first. */
struct op_pt_short_cut {
	uint64_t address;
	uintptr_t space; /* with the lowest bit set for 64-bit code */
	struct op_pt_block *block;
};

enum op_pt_state {
	OP_PT_BETWEEN, /* periods */
	OP_PT_PAUSED, /* by the CPU */
	OP_PT_FOLLOWING,
	OP_PT_ASTRAY, /* in unknown code, until a packet tells an address */
};

/** What holds within one period. */
struct op_pt_period {
	enum op_pt_state state;
	struct pt_query_decoder *decoder;
	int status;
	uint64_t address;
	uint64_t last_address; /* where the next period starts, or 0 */
	bool is_64_bit, will_be_64_bit;
	bool has_event; /* which waits for the flow to reach it */
	struct pt_event event;
	size_t first_step;
	uint32_t idle_blocks; /* since the last packet */
	uint64_t stamp;
	int64_t time, first_time;

	struct op_pt_task task;
	int64_t task_since, task_until;
	uint32_t bits, scanned_bits; /* of branches, read by either decoder */
	struct pt_packet_decoder *scanner; /* or NULL */
	bool has_skipped_bits; /* since the last event or address */
	uint32_t doubtful; /* addresses to come that may have been deferred */
	struct op_pt_step unknown_code; /* the last gap of that kind */

	uint32_t return_top, return_count;
	uint64_t returns[OP_PT_RETURNS];
};

/** Set the first four, and zero the rest. */
struct op_pt_flow {
	struct op_pt_trace *trace;
	struct op_pt_task owner; /* what its buffer tells of who ran */
	int64_t begin; /* periods that end before this are skipped */
	struct op_pt_stretch stretch;

	OP_VECTOR(struct op_pt_step) steps;
	OP_VECTOR(struct op_pt_task) tasks; /* by an OP_PT_TASK step's count */
	bool is_done;

	struct op_pt_short_cut *short_cuts;
	bool has_begun;
	size_t offset; /* of the next period */
	struct op_pt_period period;
};

/** Make it ready for another stretch, keeping its memory. */
void op_pt_flow_reset(struct op_pt_flow *flow);
/** Replace its steps with the next ones. Call it until is_done is set. */
struct op_error *op_pt_flow_run(struct op_pt_flow *flow,
				struct op_pt_short_cut *short_cuts);
void op_pt_flow_clear(struct op_pt_flow *flow);
#endif
