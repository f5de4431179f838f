/* Beginning, ending and dropping the periods between PSBs. */
#include "libop/pt/op_pt_flow_private.h"

struct op_error *op_pt_find_task(struct op_pt_flow *flow, bool is_switching)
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
	op_pt_add_step(flow, OP_PT_TASK, NULL, 0, flow->tasks.count);
	return op_vector_push(&flow->tasks, period->task);
}

void op_pt_end_period(struct op_pt_period *period)
{
	pt_qry_free_decoder(op_take(&period->decoder));
	pt_pkt_free_decoder(op_take(&period->scanner));
	period->state = OP_PT_BETWEEN;
}

struct op_error *op_pt_drop_period(struct op_pt_flow *flow, enum op_pt_gap why)
{
	struct op_pt_period *period = &flow->period;

	op_pt_end_period(period);
	flow->steps.count = period->first_step;
	period->time = period->task_since = period->first_time;
	OP_TRY(op_pt_find_task(flow, false));
	op_pt_add_step(flow, OP_PT_GAP, NULL, 0, why);
	return NULL;
}

/* Even pte_nomem means damage: more events wait than a CPU ever leaves open. */
struct op_error *op_pt_fail(struct op_pt_flow *flow, int status)
{
	/* Where data was lost, the last packet may be cut short. */
	if (status == -pte_eos && !flow->period.last_address) {
		op_pt_end_period(&flow->period);
		return NULL;
	}
	return op_pt_drop_period(flow, status == -pte_bad_query ||
						       status == -pte_eos ?
					       OP_PT_GAP_MISMATCH :
					       OP_PT_GAP_DAMAGE);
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
		op_pt_read_time(flow);
	*time = period->time;
	op_pt_end_period(period);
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
	return flow->period.status < 0 ? op_pt_fail(flow, flow->period.status) :
					 NULL;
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
		op_pt_add_step(flow, OP_PT_GAP, NULL, 0, gap);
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
			OP_TRY(op_pt_take_turn(flow));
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
	op_pt_end_period(&flow->period);
	flow->period.time = 0;
	flow->steps.count = 0;
	flow->is_done = flow->has_begun = false;
}

void op_pt_flow_clear(struct op_pt_flow *flow)
{
	op_pt_end_period(&flow->period);
	op_vector_clear(&flow->stretch.bytes);
	op_vector_clear(&flow->steps);
	op_vector_clear(&flow->tasks);
}
