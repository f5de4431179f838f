/*
 * libipt's query decoder reads the packets, keeps the time and works round the
 * errata. Its decoders of instructions would go through the same code again and
 * again, unless they may map its files, so the blocks are ours.
 */
#include "libop/pt/op_pt_flow.h"

#include "libop/pt/op_pt_private.h"

enum {
	/* A period with more is handed on before it has proved right. */
	MOST_STEPS = 1 << 18,
	/* Only a loop of plain jumps runs this long without a packet. */
	MOST_IDLE_BLOCKS = 1 << 16,
	STEPS_AT_ONCE = 8,
};

/* There is room for STEPS_AT_ONCE. */
OP_INLINE void add_step(struct op_pt_flow *flow, enum op_pt_step_kind kind,
			struct op_pt_block *block, uint64_t address,
			uint32_t count)
{
	flow->steps.items[flow->steps.count++] =
		(struct op_pt_step){ block, address, flow->period.time, kind,
				     count };
}

OP_INLINE void read_time(struct op_pt_flow *flow)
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

static struct op_error *find_task(struct op_pt_flow *flow, bool is_switching)
{
	struct op_pt_period *period = &flow->period;
	struct op_pt_trace *trace = flow->trace;

	period->task_since = OP_MAX(period->task_since, period->time);
	pthread_mutex_lock(&trace->lock);
	int64_t turn = op_pt_history_turn(&trace->history, is_switching,
					  &period->task_since, &period->task);
	int64_t rest = op_pt_history_describe(
		&trace->history, period->task_since, &period->task);

	pthread_mutex_unlock(&trace->lock);
	period->task_until = OP_MIN(turn, rest);
	add_step(flow, OP_PT_TASK, NULL, 0, flow->tasks.count);
	return op_vector_push(&flow->tasks, period->task);
}

OP_INLINE struct op_error *keep_task_current(struct op_pt_flow *flow)
{
	return flow->period.time < flow->period.task_until ?
		       NULL :
		       find_task(flow, false);
}

static void end_period(struct op_pt_period *period)
{
	pt_qry_free_decoder(op_take(&period->decoder));
	period->state = OP_PT_BETWEEN;
}

static struct op_error *drop_period(struct op_pt_flow *flow, enum op_pt_gap why)
{
	struct op_pt_period *period = &flow->period;

	end_period(period);
	flow->steps.count = period->first_step;
	period->time = period->task_since = period->first_time;
	OP_TRY(find_task(flow, false));
	add_step(flow, OP_PT_GAP, NULL, 0, why);
	return NULL;
}

static struct op_error *fail(struct op_pt_flow *flow, int status)
{
	if (status == -pte_nomem)
		return op_error_nomem();
	/* Where data was lost, the last packet may be cut short. */
	if (status == -pte_eos && !flow->period.last_address) {
		end_period(&flow->period);
		return NULL;
	}
	return drop_period(flow,
			   status == -pte_bad_query || status == -pte_eos ?
				   OP_PT_GAP_MISMATCH :
				   OP_PT_GAP_DAMAGE);
}

static void go_to(struct op_pt_period *period, uint64_t address)
{
	period->state = OP_PT_FOLLOWING;
	period->address = address;
	period->is_64_bit = period->will_be_64_bit;
	period->idle_blocks = 0;
}

static struct op_error *go_astray(struct op_pt_flow *flow,
				  struct op_pt_block *hole, uint64_t address)
{
	struct op_pt_period *period = &flow->period;

	add_step(flow, OP_PT_GAP, hole, address, OP_PT_GAP_NO_CODE);
	period->unknown_code = flow->steps.items[flow->steps.count - 1];
	period->state = OP_PT_ASTRAY;
	period->return_count = 0;
	return NULL;
}

static void pause_at(struct op_pt_flow *flow, uint64_t target)
{
	add_step(flow, OP_PT_END, NULL, target, 0);
	flow->period.state = OP_PT_PAUSED;
}

OP_INLINE struct op_error *find_block(struct op_pt_flow *flow, uint64_t address,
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

static struct op_error *interrupt(struct op_pt_flow *flow)
{
	struct op_pt_block *block;

	OP_TRY(find_block(flow, flow->period.address, &block));
	add_step(flow, OP_PT_INTERRUPT, block, flow->period.address, 0);
	return NULL;
}

/* The flow has reached the event, or cannot be followed to it. */
static struct op_error *apply_event(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	const struct pt_event *event = &period->event;
	bool is_following = period->state == OP_PT_FOLLOWING;

	period->has_event = period->has_skipped_bits = false;
	if (!period->task_until)
		OP_TRY(keep_task_current(flow));
	read_time(flow);
	if (is_following && (event->type == ptev_async_branch ||
			     event->type == ptev_async_disabled))
		OP_TRY(interrupt(flow));
	if (event->type == ptev_enabled) {
		go_to(period, event->variant.enabled.ip);
		OP_TRY(keep_task_current(flow));
		add_step(flow, OP_PT_BEGIN, NULL, period->address, 0);
	} else if (event->type == ptev_overflow) {
		add_step(flow, OP_PT_GAP, NULL, 0, OP_PT_GAP_OVERFLOW);
		period->return_count = 0;
		go_to(period, event->variant.overflow.ip);
		if (event->ip_suppressed)
			period->state = OP_PT_PAUSED;
		return keep_task_current(flow);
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

static struct op_error *read_event(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	struct pt_event *event = &period->event;

	period->status = pt_qry_event(period->decoder, event, sizeof(*event));
	if (period->status < 0)
		return fail(flow, period->status);
	if (event->status_update || !period->time)
		read_time(flow);
	switch (event->type) {
	case ptev_exec_mode:
		note_mode(period);
		return NULL;
	case ptev_enabled:
	case ptev_overflow:
		return apply_event(flow);
	case ptev_disabled:
	case ptev_async_disabled:
	case ptev_async_branch:
		period->has_event = true;
		return period->state == OP_PT_FOLLOWING ? NULL :
							  apply_event(flow);
	default:
		return NULL;
	}
}

/* Skip a packet. One that leads into more unknown code is the same gap. */
static struct op_error *seek_address(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	struct op_pt_block *block;
	uint64_t target;
	int taken;

	period->status = pt_qry_cond_branch(period->decoder, &taken);
	period->has_skipped_bits |= period->status >= 0;
	if (period->status != -pte_bad_query)
		return period->status < 0 ? fail(flow, period->status) : NULL;
	period->status = pt_qry_indirect_branch(period->decoder, &target);
	if (period->status < 0)
		return fail(flow, period->status);
	/* Some of the skipped bits may be of branches after this address. */
	if (period->status & pts_ip_suppressed ||
	    (period->has_skipped_bits && !flow->trace->setup.keeps_order))
		return NULL;
	read_time(flow);
	go_to(period, target);
	OP_TRY(keep_task_current(flow));
	OP_TRY(find_block(flow, target, &block));
	if (block == period->unknown_code.block)
		period->state = OP_PT_ASTRAY;
	return NULL;
}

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
		status = pt_qry_cond_branch(period->decoder, &taken);
		if (status >= 0 && !taken)
			*target = end;
		return status;
	}
	if (block->exit == OP_PT_EXIT_RETURN) {
		*target = pop_return(period);
		status = pt_qry_cond_branch(period->decoder, &taken);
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

	return gap->block ? go_astray(flow, gap->block, gap->address) :
			    drop_period(flow, OP_PT_GAP_MISMATCH);
}

OP_INLINE struct op_error *run_block(struct op_pt_flow *flow,
				     struct op_pt_block *block)
{
	struct op_pt_period *period = &flow->period;
	uint64_t end = period->address + block->size;
	uint64_t target = end + block->displacement;

	add_step(flow, OP_PT_RUN, block, period->address, block->count);
	if (needs_packet(block)) {
		period->status = read_branch(period, block, end, &target);
		if (period->status < 0) {
			flow->steps.count--;
			return fail(flow, period->status);
		}
		period->idle_blocks = 0;
		read_time(flow);
		if (!target && block->exit == OP_PT_EXIT_RETURN)
			return return_to_unknown(flow);
	} else if (++period->idle_blocks > MOST_IDLE_BLOCKS) {
		return drop_period(flow, OP_PT_GAP_MISMATCH);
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
		add_step(flow, OP_PT_RUN, block, period->address,
			 start - block->starts);
		period->address += offset;
		return NULL;
	}
	if (!leaves_trace(period, block))
		return needs_packet(block) ?
			       drop_period(flow, OP_PT_GAP_MISMATCH) :
			       run_block(flow, block);
	add_step(flow, OP_PT_RUN, block, period->address, block->count);
	if (block->exit == OP_PT_EXIT_RETURN)
		pop_return(period);
	return apply_event(flow);
}

/* In the kernel a thread changes with the stack, whatever the time says. */
OP_INLINE struct op_error *enter_block(struct op_pt_flow *flow,
				       struct op_pt_block **ret)
{
	const struct op_pt_period *period = &flow->period;
	bool in_kernel = op_pt_in_kernel(period->address);

	if (!in_kernel || !period->task_until)
		OP_TRY(keep_task_current(flow));
	OP_TRY(find_block(flow, period->address, ret));
	if (in_kernel && (*ret)->count && !(*ret)->function_offset &&
	    (*ret)->function->switches_task)
		return find_task(flow, true);
	return NULL;
}

OP_INLINE struct op_error *follow(struct op_pt_flow *flow, bool nears_stop)
{
	struct op_pt_block *block;

	OP_TRY(enter_block(flow, &block));
	if (!block->count)
		return go_astray(flow, block, flow->period.address);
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

static struct op_error *take_turn(struct op_pt_flow *flow)
{
	struct op_pt_period *period = &flow->period;
	bool is_following = period->state == OP_PT_FOLLOWING;
	bool has_arrived =
		!is_following || period->address == next_stop(period);

	if (period->has_event)
		return has_arrived ? apply_event(flow) : follow(flow, true);
	if (period->status & pts_event_pending)
		return read_event(flow);
	/* Nothing proves what ran after the last packet but the next PSB. */
	if (period->status & pts_eos) {
		if (!has_arrived && period->last_address)
			return follow(flow, true);
		end_period(period);
		return NULL;
	}
	if (is_following)
		return follow_branches(flow);
	return period->state == OP_PT_ASTRAY ?
		       seek_address(flow) :
		       drop_period(flow, OP_PT_GAP_DAMAGE);
}

/* Read the state at the PSB that starts the bytes from @begin to @end. */
static struct op_error *open_period(struct op_pt_flow *flow, size_t begin,
				    size_t end)
{
	struct pt_config config = flow->trace->setup.config;
	struct op_pt_period *period = &flow->period;

	config.begin = flow->stretch.bytes.items + begin;
	config.end = flow->stretch.bytes.items + end;
	*period = (struct op_pt_period){
		.decoder = pt_qry_alloc_decoder(&config),
		.is_64_bit = true,
		.will_be_64_bit = true,
		.first_step = flow->steps.count,
		.task = flow->owner,
	};
	if (!period->decoder)
		return op_error_nomem();
	period->status = pt_qry_sync_set(period->decoder, &period->address, 0);
	period->state =
		period->status < 0 || period->status & pts_ip_suppressed ?
			OP_PT_PAUSED :
			OP_PT_FOLLOWING;
	return NULL;
}

/* The next period tells where this one ends, and when. */
static struct op_error *peek(struct op_pt_flow *flow, uint64_t *address,
			     int64_t *time)
{
	struct op_pt_period *period = &flow->period;

	OP_TRY(open_period(flow, flow->offset, flow->stretch.bytes.count));
	if (period->state == OP_PT_FOLLOWING)
		*address = period->address;
	if (flow->begin > 0 && period->status >= 0 &&
	    period->status & pts_event_pending &&
	    pt_qry_event(period->decoder, &period->event,
			 sizeof(period->event)) >= 0 &&
	    period->event.status_update)
		read_time(flow);
	*time = period->time;
	end_period(period);
	return NULL;
}

static struct op_error *begin_period(struct op_pt_flow *flow)
{
	const struct op_buffer *bytes = &flow->stretch.bytes;
	size_t begin = flow->offset;
	uint64_t last_address = 0;
	int64_t last_time = 0;

	flow->offset = op_pt_find_psb(bytes, begin + OP_PT_PSB_SIZE);
	if (flow->offset < bytes->count)
		OP_TRY(peek(flow, &last_address, &last_time));
	if (last_time && last_time < flow->begin)
		return NULL;
	OP_TRY(open_period(flow, begin, flow->offset));
	flow->period.last_address = last_address;
	return flow->period.status < 0 ? fail(flow, flow->period.status) : NULL;
}

/* A snapshot starts anywhere, and has a gap before it in any case. */
static void begin_stretch(struct op_pt_flow *flow)
{
	const struct op_pt_stretch *stretch = &flow->stretch;
	enum op_pt_gap gap = stretch->gap;

	flow->has_begun = true;
	flow->offset = op_pt_find_psb(&stretch->bytes, 0);
	for (size_t i = 0; !gap && i < flow->offset; i++)
		if (stretch->bytes.items[i] &&
		    !(stretch->is_first && flow->trace->setup.has_snapshots))
			gap = OP_PT_GAP_UNSYNCED;
	if (gap)
		add_step(flow, OP_PT_GAP, NULL, 0, gap);
}

struct op_error *op_pt_flow_run(struct op_pt_flow *flow,
				struct op_pt_short_cut *short_cuts)
{
	struct op_pt_period *period = &flow->period;

	flow->short_cuts = short_cuts;
	flow->steps.count = flow->tasks.count = period->first_step = 0;
	OP_TRY(op_vector_reserve(&flow->steps, STEPS_AT_ONCE));
	if (!flow->has_begun)
		begin_stretch(flow);
	while (flow->steps.count - period->first_step < MOST_STEPS) {
		OP_TRY(op_vector_reserve(&flow->steps, STEPS_AT_ONCE));
		if (period->state != OP_PT_BETWEEN) {
			OP_TRY(take_turn(flow));
			continue;
		}
		flow->is_done = flow->offset >= flow->stretch.size;
		if (flow->is_done || flow->steps.count >= MOST_STEPS)
			break;
		OP_TRY(begin_period(flow));
	}
	return NULL;
}

void op_pt_flow_reset(struct op_pt_flow *flow)
{
	end_period(&flow->period);
	flow->period.time = 0;
	flow->steps.count = 0;
	flow->is_done = flow->has_begun = false;
}

void op_pt_flow_clear(struct op_pt_flow *flow)
{
	end_period(&flow->period);
	op_vector_clear(&flow->stretch.bytes);
	op_vector_clear(&flow->steps);
	op_vector_clear(&flow->tasks);
}
