/* op_pt_flow_private.h: what the files behind op_pt_flow.h share. */
#ifndef OP_PT_FLOW_PRIVATE_H
#define OP_PT_FLOW_PRIVATE_H
#include "libop/pt/op_pt_flow.h"
#include "libop/pt/op_pt_private.h"

enum {
	/* A period with more is handed on before it has proved right. */
	MOST_STEPS = 1 << 18,
	/* Only a loop of plain jumps runs this long without a packet. */
	MOST_IDLE_BLOCKS = 1 << 16,
	STEPS_AT_ONCE = 8,
};

/** Add a step that says who runs now; see op_pt_history_turn(). */
struct op_error *op_pt_find_task(struct op_pt_flow *flow, bool is_switching);
void op_pt_end_period(struct op_pt_period *period);
/** End it with a gap in the place of its steps. */
struct op_error *op_pt_drop_period(struct op_pt_flow *flow, enum op_pt_gap why);
/** End the period, as libipt has failed with @status. */
struct op_error *op_pt_fail(struct op_pt_flow *flow, int status);
/** The flow has reached the event, or cannot be followed to it. */
struct op_error *op_pt_apply_event(struct op_pt_flow *flow);
struct op_error *op_pt_read_event(struct op_pt_flow *flow);
/** Skip a packet. One that leads into more unknown code is the same gap. */
struct op_error *op_pt_seek_address(struct op_pt_flow *flow);
/** How many addresses after the last bit that was read may have come before it.
 */
struct op_error *op_pt_count_deferred(struct op_pt_period *period,
				      uint32_t *ret);
/** Go on a little within a period, adding no more steps than there is room for.
 */
struct op_error *op_pt_take_turn(struct op_pt_flow *flow);
struct op_error *op_pt_go_astray(struct op_pt_flow *flow,
				 struct op_pt_block *hole, uint64_t address);

/* There is room for STEPS_AT_ONCE. */
OP_INLINE void op_pt_add_step(struct op_pt_flow *flow,
			      enum op_pt_step_kind kind,
			      struct op_pt_block *block, uint64_t address,
			      uint32_t count)
{
	flow->steps.items[flow->steps.count++] =
		(struct op_pt_step){ block, address, flow->period.time, kind,
				     count };
}

OP_INLINE int op_pt_read_bit(struct op_pt_period *period, int *taken)
{
	int status = pt_qry_cond_branch(period->decoder, taken);

	period->bits += status >= 0;
	return status;
}

OP_INLINE void op_pt_read_time(struct op_pt_flow *flow)
{
	const struct op_pt_setup *setup = &flow->trace->setup;
	struct op_pt_period *period = &flow->period;
	uint64_t stamp;

	if (!setup->has_times ||
	    pt_qry_time(period->decoder, &stamp, NULL, NULL) < 0 ||
	    stamp == period->stamp)
		return;
	int64_t time =
		op_pt_time(&setup->conversion, stamp, flow->stretch.reference);

	period->stamp = stamp;
	period->time = OP_MAX(period->time, time);
	period->first_time = period->first_time ?: time;
}

OP_INLINE struct op_error *op_pt_keep_task_current(struct op_pt_flow *flow)
{
	return flow->period.time < flow->period.task_until ?
		       NULL :
		       op_pt_find_task(flow, false);
}

OP_INLINE struct op_error *op_pt_find_block(struct op_pt_flow *flow,
					    uint64_t address,
					    struct op_pt_block **ret)
{
	const struct op_pt_period *period = &flow->period;
	uintptr_t space =
		(op_pt_in_kernel(address) ? 0 : (uintptr_t)period->task.space) |
		period->is_64_bit;
	struct op_pt_short_cut *cut =
		&flow->short_cuts[(address ^ address >> 15 ^ space >> 4) %
				  OP_PT_SHORT_CUTS];

	if (cut->address != address || cut->space != space || !cut->block) {
		OP_TRY(op_pt_block_at(flow->trace, &period->task, address,
				      period->is_64_bit, &cut->block));
		cut->address = address;
		cut->space = space;
	}
	*ret = cut->block;
	return NULL;
}
#endif
