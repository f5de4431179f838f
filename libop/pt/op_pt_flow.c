/*
 * libipt's query decoder reads the packets, keeps the time and works round the
 * errata. Its decoders of instructions would go through the same code again and
 * again, unless they may map its files, so the blocks are ours.
 */
#include "libop/pt/op_pt_flow_private.h"

OP_INLINE void push_return(struct op_pt_period *period, uint64_t address)
{
	period->returns[++period->return_top % OP_PT_RETURNS] = address;
	period->return_count += period->return_count < OP_PT_RETURNS;
}

/* 0 if its call was not seen. */
OP_INLINE uint64_t pop_return(struct op_pt_period *period)
{
	if (!period->return_count)
		return 0;
	period->return_count--;
	return period->returns[period->return_top-- % OP_PT_RETURNS];
}

/* Ask the trace where @block led, given its direct @target and its @end. */
OP_INLINE int read_branch(struct op_pt_period *period,
			  const struct op_pt_block *block, uint64_t end,
			  uint64_t *target)
{
	int status, taken;

	if (block->exit == OP_PT_EXIT_CONDITIONAL) {
		status = op_pt_read_bit(period, &taken);
		if (status >= 0 && !taken)
			*target = end;
		return status;
	}
	if (block->exit == OP_PT_EXIT_RETURN) {
		*target = pop_return(period);
		status = op_pt_read_bit(period, &taken);
		if (status != -pte_bad_query)
			return status < 0 || taken ? status : -pte_bad_query;
	}
	status = pt_qry_indirect_branch(period->decoder, target);
	period->is_64_bit = period->will_be_64_bit;
	return status >= 0 && status & pts_ip_suppressed ? -pte_noip : status;
}

OP_INLINE bool needs_packet(const struct op_pt_block *block)
{
	return block->exit == OP_PT_EXIT_CONDITIONAL ||
	       (block->exit && !block->is_direct);
}

/* A return without an address, whose call lay in unknown code. */
static struct op_error *return_to_unknown(struct op_pt_flow *flow)
{
	const struct op_pt_step *gap = &flow->period.unknown_code;

	return gap->block ? op_pt_go_astray(flow, gap->block, gap->address) :
			    op_pt_drop_period(flow, OP_PT_GAP_MISMATCH);
}

OP_INLINE struct op_error *run_block(struct op_pt_flow *flow,
				     struct op_pt_block *block)
{
	struct op_pt_period *period = &flow->period;
	uint64_t end = period->address + block->size;
	uint64_t target = end + block->displacement;

	op_pt_add_step(flow, OP_PT_RUN, block, period->address, block->count);
	if (needs_packet(block)) {
		period->status = read_branch(period, block, end, &target);
		if (period->status < 0) {
			flow->steps.count--;
			return op_pt_fail(flow, period->status);
		}
		period->idle_blocks = 0;
		op_pt_read_time(flow);
		if (!target && block->exit == OP_PT_EXIT_RETURN)
			return return_to_unknown(flow);
	} else if (++period->idle_blocks > MOST_IDLE_BLOCKS) {
		return op_pt_drop_period(flow, OP_PT_GAP_MISMATCH);
	}
	if (block->exit == OP_PT_EXIT_CALL)
		push_return(period, end);
	period->address = period->is_64_bit ? target : (uint32_t)target;
	return NULL;
}

/* Whether tracing pauses at the end of @block, as the waiting event says. */
static bool leaves_trace(const struct op_pt_period *period,
			 const struct op_pt_block *block)
{
	const struct pt_event *event = &period->event;
	uint64_t target = period->address + block->size + block->displacement;

	return period->has_event && event->type == ptev_disabled &&
	       (needs_packet(block) || (!event->ip_suppressed &&
					target == event->variant.disabled.ip));
}

/* The address before which the flow must stop, or 0. */
static uint64_t next_stop(const struct op_pt_period *period)
{
	const struct pt_event *event = &period->event;

	if (!period->has_event)
		return period->last_address;
	if (event->type == ptev_async_branch)
		return event->variant.async_branch.from;
	return event->type == ptev_async_disabled ?
		       event->variant.async_disabled.at :
		       0;
}

/* No packet comes before the waiting event, or before the period's end. */
static struct op_error *approach_stop(struct op_pt_flow *flow,
				      struct op_pt_block *block)
{
	struct op_pt_period *period = &flow->period;
	uint64_t offset = next_stop(period) - period->address;
	const uint8_t *start =
		offset < block->size ?
			memchr(block->starts, (int)offset, block->count) :
			NULL;

	if (start) {
		op_pt_add_step(flow, OP_PT_RUN, block, period->address,
			       start - block->starts);
		period->address += offset;
		return NULL;
	}
	if (!leaves_trace(period, block))
		return needs_packet(block) ?
			       op_pt_drop_period(flow, OP_PT_GAP_MISMATCH) :
			       run_block(flow, block);
	op_pt_add_step(flow, OP_PT_RUN, block, period->address, block->count);
	if (block->exit == OP_PT_EXIT_RETURN)
		pop_return(period);
	return op_pt_apply_event(flow);
}

/* In the kernel a thread changes with the stack, whatever the time says. */
OP_INLINE struct op_error *enter_block(struct op_pt_flow *flow,
				       struct op_pt_block **ret)
{
	const struct op_pt_period *period = &flow->period;
	bool in_kernel = op_pt_in_kernel(period->address);

	if (!in_kernel || !period->task_until)
		OP_TRY(op_pt_keep_task_current(flow));
	OP_TRY(op_pt_find_block(flow, period->address, ret));
	if (in_kernel && (*ret)->count && !(*ret)->function_offset &&
	    (*ret)->function->switches_task)
		return op_pt_find_task(flow, true);
	return NULL;
}

OP_INLINE struct op_error *follow(struct op_pt_flow *flow, bool nears_stop)
{
	struct op_pt_block *block;

	OP_TRY(enter_block(flow, &block));
	if (!block->count)
		return op_pt_go_astray(flow, block, flow->period.address);
	return nears_stop ? approach_stop(flow, block) : run_block(flow, block);
}

/* Nearly all time is spent here, where only branches lie ahead. */
static struct op_error *follow_branches(struct op_pt_flow *flow)
{
	const struct op_pt_period *period = &flow->period;
	size_t most = OP_MIN(flow->steps.capacity - STEPS_AT_ONCE,
			     period->first_step + MOST_STEPS);

	do
		OP_TRY(follow(flow, false));
	while (!period->status && period->state == OP_PT_FOLLOWING &&
	       flow->steps.count < most);
	return NULL;
}

struct op_error *op_pt_take_turn(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	bool is_following = period->state == OP_PT_FOLLOWING;
	bool has_arrived =
		!is_following || period->address == next_stop(period);

	if (period->has_event)
		return has_arrived ? op_pt_apply_event(flow) :
				     follow(flow, true);
	if (period->status & pts_event_pending)
		return op_pt_read_event(flow);
	/* Nothing proves what ran after the last packet but the next PSB. */
	if (period->status & pts_eos) {
		if (!has_arrived && period->last_address)
			return follow(flow, true);
		op_pt_end_period(period);
		return NULL;
	}
	if (is_following)
		return follow_branches(flow);
	return period->state == OP_PT_ASTRAY ?
		       op_pt_seek_address(flow) :
		       op_pt_drop_period(flow, OP_PT_GAP_DAMAGE);
}
