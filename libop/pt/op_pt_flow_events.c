/* Where the flow does not follow from the code: pauses, interrupts and gaps. */
#include "libop/pt/op_pt_flow_private.h"

static void go_to(struct op_pt_period *period, uint64_t address)
{
	period->state = OP_PT_FOLLOWING;
	period->address = address;
	period->is_64_bit = period->will_be_64_bit;
	period->idle_blocks = 0;
}

struct op_error *op_pt_go_astray(struct op_pt_flow *flow,
				 struct op_pt_block *hole, uint64_t address)
{
	struct op_pt_period *period = &flow->period;

	op_pt_add_step(flow, OP_PT_GAP, hole, address, OP_PT_GAP_NO_CODE);
	period->unknown_code = flow->steps.items[flow->steps.count - 1];
	period->state = OP_PT_ASTRAY;
	period->return_count = 0;
	return NULL;
}

static void pause_at(struct op_pt_flow *flow, uint64_t target)
{
	op_pt_add_step(flow, OP_PT_END, NULL, target, 0);
	flow->period.state = OP_PT_PAUSED;
}

static struct op_error *interrupt(struct op_pt_flow *flow)
{
	struct op_pt_block *block;

	OP_TRY(op_pt_find_block(flow, flow->period.address, &block));
	op_pt_add_step(flow, OP_PT_INTERRUPT, block, flow->period.address, 0);
	return NULL;
}

struct op_error *op_pt_apply_event(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	const struct pt_event *event = &period->event;
	bool is_following = period->state == OP_PT_FOLLOWING;

	period->has_event = period->has_skipped_bits = false;
	period->doubtful = 0;
	if (!period->task_until)
		OP_TRY(op_pt_keep_task_current(flow));
	op_pt_read_time(flow);
	if (is_following && (event->type == ptev_async_branch ||
			     event->type == ptev_async_disabled))
		OP_TRY(interrupt(flow));
	if (event->type == ptev_enabled) {
		go_to(period, event->variant.enabled.ip);
		OP_TRY(op_pt_keep_task_current(flow));
		op_pt_add_step(flow, OP_PT_BEGIN, NULL, period->address, 0);
	} else if (event->type == ptev_overflow) {
		op_pt_add_step(flow, OP_PT_GAP, NULL, 0, OP_PT_GAP_OVERFLOW);
		/* For an erratum, libipt may have passed over some. */
		period->scanned_bits = UINT32_MAX;
		period->return_count = 0;
		go_to(period, event->variant.overflow.ip);
		if (event->ip_suppressed)
			period->state = OP_PT_PAUSED;
		return op_pt_keep_task_current(flow);
	} else if (event->type == ptev_async_branch && !event->ip_suppressed) {
		go_to(period, event->variant.async_branch.to);
	} else if (period->state != OP_PT_PAUSED) {
		pause_at(flow,
			 event->type != ptev_disabled || event->ip_suppressed ?
				 0 :
				 event->variant.disabled.ip);
	}
	return NULL;
}

/* It is told before the packet with the first address in the new mode. */
static void note_mode(struct op_pt_period *period)
{
	const struct pt_event *event = &period->event;

	period->will_be_64_bit = event->variant.exec_mode.mode == ptem_64bit;
	if (event->status_update ||
	    event->variant.exec_mode.ip == period->address)
		period->is_64_bit = period->will_be_64_bit;
}

struct op_error *op_pt_read_event(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	struct pt_event *event = &period->event;

	period->status = pt_qry_event(period->decoder, event, sizeof(*event));
	if (period->status < 0)
		return op_pt_fail(flow, period->status);
	if (event->status_update || !period->time)
		op_pt_read_time(flow);
	switch (event->type) {
	case ptev_exec_mode:
		note_mode(period);
		return NULL;
	case ptev_enabled:
	case ptev_overflow:
		return op_pt_apply_event(flow);
	case ptev_disabled:
	case ptev_async_disabled:
	case ptev_async_branch:
		period->has_event = true;
		return period->state == OP_PT_FOLLOWING ?
			       NULL :
			       op_pt_apply_event(flow);
	default:
		return NULL;
	}
}

struct op_error *op_pt_seek_address(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	struct op_pt_block *block;
	uint64_t target;
	int taken;

	period->status = op_pt_read_bit(period, &taken);
	period->has_skipped_bits |= period->status >= 0;
	if (period->status != -pte_bad_query)
		return period->status < 0 ? op_pt_fail(flow, period->status) :
					    NULL;
	period->status = pt_qry_indirect_branch(period->decoder, &target);
	if (period->status < 0)
		return op_pt_fail(flow, period->status);
	if (period->has_skipped_bits)
		OP_TRY(op_pt_count_deferred(period, &period->doubtful));
	bool is_doubtful = period->doubtful;

	period->has_skipped_bits = false;
	period->doubtful -= is_doubtful;
	if (is_doubtful || period->status & pts_ip_suppressed)
		return NULL;
	op_pt_read_time(flow);
	go_to(period, target);
	OP_TRY(op_pt_keep_task_current(flow));
	OP_TRY(op_pt_find_block(flow, target, &block));
	if (block == period->unknown_code.block)
		period->state = OP_PT_ASTRAY;
	return NULL;
}
