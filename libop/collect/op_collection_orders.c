/* What a collector does when its broker or opcontrol tells it to. */
#include "libop/collect/op_collection_private.h"
#include "libop/collect/op_health.h"
#include "libop/collect/op_orders.h"

static struct op_error *pause_sampling(struct op_collection *collection)
{
	op_collection_set_sampling(collection, false);
	struct op_error *err = op_collection_dump(collection, false);

	op_flusher_set_paused(&collection->flusher, true);
	return err;
}

struct op_error *op_collection_finish(struct op_collection *collection)
{
	op_collection_set_sampling(collection, false);
	collection->finished = true;
	struct op_error *err = op_collection_dump(collection, true);

	op_log_statistics(collection->setup->log, &collection->flusher);
	return err;
}

static void forget_unwritten(struct op_collection *collection)
{
	op_backlog_clear(&collection->flusher.memory->backlog);
	op_for_each (account, &collection->collector.profile.accounts)
		memset(account->counters, 0, sizeof(account->counters));
}

/* Reset, or with a @name save. Either must work on a full disk. */
static struct op_error *change_session(struct op_collection *collection,
				       const char *name)
{
	struct op_session_dir *dir = collection->setup->dir;

	if (collection->setup->is_service)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"that directory holds the service's history"),
			"choose another --session-dir");

	op_auto(error) struct op_error *unwritten =
		op_collection_dump(collection, name != NULL);

	op_flusher_close(&collection->flusher);
	op_auto(error) struct op_error *err =
		name ? op_session_save(dir, name) : op_session_reset(dir);

	op_notify_error(&collection->setup->log->both,
			op_flusher_open(&collection->flusher));
	if (!name)
		forget_unwritten(collection);
	if (err || !name || !unwritten)
		return op_take(&err);
	return op_error_wrap(
		op_take(&unwritten),
		"saved %s, but without the samples since the last flush", name);
}

struct op_error *
op_collection_obey_control(void *context,
			   const struct op_control_request *request,
			   struct op_daemon_state *state)
{
	struct op_collection *collection = context;

	op_flusher_look(&collection->flusher);
	op_health_describe(collection->setup, state);
	op_health_add_unflushed(&collection->collector.profile, &state->health);
	state->health.collector = getpid();
	switch (request->action) {
	case OP_CONTROL_START:
		op_flusher_set_paused(&collection->flusher, false);
		op_collection_set_sampling(collection, !collection->finished);
		return NULL;
	case OP_CONTROL_STOP:
		return pause_sampling(collection);
	case OP_CONTROL_DUMP:
		return op_collection_dump(collection, false);
	case OP_CONTROL_RESET:
		return change_session(collection, NULL);
	case OP_CONTROL_SAVE:
		return change_session(collection, request->name);
	case OP_CONTROL_SHUTDOWN:
		return op_collection_finish(collection);
	default:
		return NULL;
	}
}

static struct op_error *finish_as_ordered(struct op_collection *collection,
					  const struct op_order *order)
{
	const struct op_collection_setup *setup = collection->setup;

	/* A run that began midway cannot be held against all of that time. */
	if (!setup->is_restart)
		op_collector_counters(&collection->collector,
				      0)[OP_TARGET_CPU_TIME] =
			order->user_time + order->system_time;
	collection->collector.exit_status = order->exit_status;
	OP_TRY(op_collection_finish(collection));
	if (!setup->is_restart)
		op_log_shortfall(setup->log, &collection->flusher,
				 order->user_time, order->system_time);
	if (setup->cgroup && setup->roots.count)
		op_log_missed_cgroup(setup->log, &collection->flusher,
				     setup->cgroup);
	return NULL;
}

/* A failed write must not end the recording: the disk may have room later. */
static void hand_over(struct op_collection *collection, bool ends_run)
{
	op_sampler_set_sampling(collection->setup->sampler, false);
	op_notify_error(&collection->setup->log->both,
			op_collection_dump(collection, ends_run));
	if (ends_run)
		collection->flusher.memory->begin = 0;
	op_collection_remember_followed(collection);
	collection->handed_over = true;
}

struct op_error *op_collection_obey_broker(struct op_collection *collection)
{
	int socket = collection->setup->orders;
	struct op_order order;

	op_order_receive(socket, &order);
	if (order.kind == OP_ORDER_OPEN_SESSION) {
		OP_TRY(op_flusher_open(&collection->flusher));
		op_flusher_set_paused(&collection->flusher,
				      collection->setup->starts_paused);
		op_order_answer(socket, OP_ORDER_DONE, NULL);
		return NULL;
	}
	if (order.kind == OP_ORDER_FINISH)
		return finish_as_ordered(collection, &order);
	if (order.kind == OP_ORDER_HAND_OVER ||
	    order.kind == OP_ORDER_END_RUN) {
		hand_over(collection, order.kind == OP_ORDER_END_RUN);
		return NULL;
	}
	collection->orphaned = true;
	return collection->flusher.is_open ?
		       op_collection_dump(collection, false) :
		       NULL;
}
