#include "libop/collect/op_collection.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "libop/collect/op_collection_private.h"
#include "libop/collect/op_confine.h"
#include "libop/collect/op_orders.h"
#include "libop/collect/op_seccomp.h"
#include "libop/perf/op_inbox.h"
#include "libop/process/op_procfs.h"
#include "libutil/op_heap.h"
#include "libutil/op_time.h"

/*
 * Waking for each record would cost every exec tens of microseconds. So the
 * rings are read on a timer: soon while processes start, since their files may
 * not last, and less often otherwise. Where files are opened only once they are
 * sampled, the walker in the kernel tells when that is, and the timer can rest.
 */
enum {
	SHORTEST_PAUSE_MS = 10,
	LONGEST_PAUSE_MS = 40,
	PAUSED_MS = 250,
	RESTING_MS = 1000
};
/* Flushing early at this size bounds the memory on a large machine. */
enum {
	MAX_PROFILE_BYTES = 8 << 20
};
/*
 * After reading /proc, stay away from it for this many times the CPU time that
 * it took. Time spent waiting on a busy machine is no reason to wait more.
 */
enum {
	SCAN_REST = 10
};

/* A wait has a count for each unit of time, and may bring this many at once. */
enum {
	MAX_WAIT_COUNTS = 100
};

/* Short of five seconds by the time that a write takes. */
static const int64_t flush_interval = 4800 * OP_MILLISECOND;
static const int64_t tidy_interval = 250 * OP_MILLISECOND;
static const int64_t compiler_at_work = 5 * OP_SECOND;

static int64_t time_to_flush(const struct op_collection *collection)
{
	const struct op_sink *sink =
		collection->setup->collector.settings->sink;

	if (!sink)
		return flush_interval;
	return collection->next_flush ? sink->interval : sink->interval / 5;
}

static struct op_error *scan_processes(struct op_collection *collection)
{
	struct op_collector *collector = &collection->collector;
	struct op_proc_opener opener =
		op_broker_opener(&collector->setup->broker);
	int64_t start = op_now(CLOCK_MONOTONIC);
	int64_t used = op_now(CLOCK_THREAD_CPUTIME_ID);

	collector->needs_scan = false;
	OP_TRY(op_procfs_scan(&collector->tasks, &opener));
	op_for_each (process, &collector->tasks.processes)
		OP_TRY(op_collector_hold_files(collector, process));
	collection->next_scan =
		start + SCAN_REST * (op_now(CLOCK_THREAD_CPUTIME_ID) - used);
	return NULL;
}

void op_collection_remember_followed(const struct op_collection *collection)
{
	const struct op_tasks *tasks = &collection->collector.tasks;
	struct op_shared_state *shared = collection->setup->shared;
	uint32_t count = 0;

	if (tasks->follow_all)
		return;
	op_for_each (process, &tasks->processes)
		if (process->live_threads && count < OP_MAX_REMEMBERED_PIDS)
			shared->followed[count++] = process->key;
	shared->followed_count = count;
}

/* Records flow before /proc is read, so that no change falls between. */
static struct op_error *meet_processes(struct op_collection *collection)
{
	const struct op_collection_setup *setup = collection->setup;
	struct op_tasks *tasks = &collection->collector.tasks;
	struct op_proc_opener opener =
		op_broker_opener(&setup->collector.broker);
	struct op_process *command;

	op_sampler_watch_processes(setup->sampler);
	if (setup->before_command) {
		OP_TRY(op_tasks_add_process(tasks, setup->roots.items[0],
					    &command));
		command->before_command = true;
		return op_tasks_add_thread(tasks, command, command->key, "");
	}
	const uint32_t *pids = setup->roots.items;
	size_t count = setup->roots.count;

	if (setup->is_restart) {
		pids = setup->shared->followed;
		count = OP_MIN(setup->shared->followed_count,
			       OP_MAX_REMEMBERED_PIDS);
	}
	for (size_t i = 0; i < count; i++)
		OP_TRY(op_procfs_read(tasks, pids[i], &opener));
	return scan_processes(collection);
}

/* "kill $(pidof -s oprofiled)" may pick the collector. */
static int listen_for_termination(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static bool is_paused(const struct op_collection_setup *setup)
{
	return setup->control && !setup->shared->sampling;
}

void op_collection_set_sampling(struct op_collection *collection, bool on)
{
	op_sampler_set_sampling(collection->setup->sampler, on);
	collection->setup->shared->sampling = on;
}

static struct op_error *prepare(struct op_collection *collection)
{
	const struct op_collection_setup *setup = collection->setup;

	const struct op_lessons *lessons = NULL;

	mallopt(M_ARENA_MAX, 1); /* its threads allocate little */
	op_tune_heap(0);
	OP_TRY(op_inbox_open(setup->sampler, setup->ring_size,
			     &collection->inbox));
	op_sampler_fit_rates(setup->sampler, setup->events,
			     op_inbox_ring_size(collection->inbox),
			     &setup->log->both);
	if (setup->sampler->program)
		OP_TRY(op_walker_connect(
			setup->unwinder->walker, setup->sampler,
			setup->collector.settings->max_depth,
			op_inbox_ring_size(collection->inbox), &lessons));
	if (lessons && setup->collector.follow_all &&
	    !setup->collector.settings->sink)
		collection->caller = setup->unwinder->walker;
	OP_TRY(op_confine(collection->inbox, setup->user, setup->dir));
	OP_TRY(op_collector_init(&collection->collector, &setup->collector));
	collection->collector.frames.lessons = lessons;
	if (setup->control && !setup->is_service)
		collection->signals = listen_for_termination();
	OP_TRY(meet_processes(collection));
	op_collection_remember_followed(collection);
	if (!setup->is_restart)
		return NULL;
	op_sampler_read(setup->sampler, &collection->flusher.accounted);
	op_collection_set_sampling(collection, setup->shared->sampling);
	op_flusher_set_paused(&collection->flusher, is_paused(setup));
	op_notify_error(&setup->log->both,
			op_flusher_take_over(&collection->flusher));
	return NULL;
}

static struct op_error *catch_up(struct op_collection *collection)
{
	return op_inbox_deliver(collection->inbox, op_collector_apply,
				&collection->collector);
}

/* Waits that have not ended count up to now, so that a flush lacks none. */
static struct op_error *take_waits(struct op_collection *collection)
{
	const struct op_collection_setup *setup = collection->setup;
	struct op_collector *collector = &collection->collector;
	int64_t now = op_now(CLOCK_MONOTONIC);

	if (!setup->collector.settings->off_cpu)
		return NULL;
	collection->next_sweep =
		now + MAX_WAIT_COUNTS *
			      OP_MIN(collector->profile.resolution, OP_SECOND);
	OP_TRY(catch_up(collection));
	struct op_error *err =
		op_walker_sweep(setup->unwinder->walker, setup->sampler, now,
				op_collector_apply, collector);

	/* What it has not taken is taken by the next, or when the wait ends. */
	op_notify_error(&setup->log->both, err);
	return NULL;
}

struct op_error *op_collection_dump(struct op_collection *collection,
				    bool finished)
{
	OP_TRY(take_waits(collection));
	OP_TRY(catch_up(collection));
	collection->next_flush =
		op_now(CLOCK_MONOTONIC) + time_to_flush(collection);
	return op_flusher_flush(&collection->flusher, finished);
}

static bool is_over(const struct op_collection *collection)
{
	return collection->finished || collection->orphaned ||
	       collection->handed_over;
}

/* A map's lines have no times, so only frequent reading tells them apart. */
static bool follows_a_map(const struct op_collector *collector)
{
	int64_t grew = collector->frames.jit.map_grew;

	return grew && op_now(CLOCK_MONOTONIC) - grew < compiler_at_work;
}

static int next_pause(const struct op_collection *collection, bool is_busy)
{
	if (is_busy)
		return SHORTEST_PAUSE_MS;
	return collection->caller && !follows_a_map(&collection->collector) ?
		       RESTING_MS :
		       OP_MIN(collection->pause_ms + 1, LONGEST_PAUSE_MS);
}

static struct op_error *do_chores(struct op_collection *collection)
{
	struct op_collector *collector = &collection->collector;
	uint64_t records_before = collector->process_records;
	int64_t now = op_now(CLOCK_MONOTONIC);

	bool was_called =
		collection->caller && op_walker_answer(collection->caller);

	OP_TRY(catch_up(collection));
	collection->pause_ms = next_pause(
		collection,
		collection->caller ?
			was_called || collector->needs_scan :
			collector->process_records != records_before);
	if (collector->process_records != records_before)
		op_collection_remember_followed(collection);
	if (collector->needs_scan && now >= collection->next_scan)
		OP_TRY(scan_processes(collection));
	if (now >= collection->next_tidy) {
		OP_TRY(op_collector_tidy(collector, now));
		op_flusher_look(&collection->flusher);
		collection->setup->shared->beats++;
		op_seccomp_report(&collection->setup->log->both);
		collection->next_tidy = now + tidy_interval;
	}
	if (now >= OP_MIN(collection->next_sweep, collection->next_flush))
		OP_TRY(take_waits(collection));
	if (now < collection->next_flush &&
	    op_profile_bytes(&collector->profile) < MAX_PROFILE_BYTES)
		return NULL;
	collection->next_flush = now + time_to_flush(collection);
	return op_flusher_begin(&collection->flusher);
}

static int time_to_wake(const struct op_collection *collection)
{
	const struct op_collection_setup *setup = collection->setup;
	int64_t to_flush = collection->next_flush - op_now(CLOCK_MONOTONIC);

	if (is_paused(setup))
		return PAUSED_MS;
	return OP_MIN(collection->pause_ms,
		      OP_MAX(to_flush, 0) / OP_MILLISECOND + 1);
}

static struct op_error *collect(struct op_collection *collection)
{
	const struct op_collection_setup *setup = collection->setup;
	enum {
		INBOX,
		ORDERS,
		CONTROL,
		SIGNALS,
		DOORBELL
	};
	int doorbell = collection->caller ?
			       op_walker_doorbell(collection->caller) :
			       -1;
	struct pollfd watched[] = {
		{ op_inbox_fd(collection->inbox), POLLIN, 0 },
		{ setup->orders, POLLIN, 0 },
		{ setup->control ? op_control_fd(setup->control) : -1, POLLIN,
		  0 },
		{ collection->signals, POLLIN, 0 },
		{ -1, POLLIN, 0 },
	};

	collection->next_flush =
		op_now(CLOCK_MONOTONIC) + time_to_flush(collection);
	while (!is_over(collection)) {
		/* A storm of new processes is served on the timer. */
		watched[DOORBELL].fd =
			collection->pause_ms == RESTING_MS ? doorbell : -1;
		/* It fails under a low limit of descriptors. */
		for (size_t i = 0; i < OP_COUNT_OF(watched); i++)
			watched[i].revents = 0;
		if (poll(watched, OP_COUNT_OF(watched),
			 time_to_wake(collection)) < 0)
			usleep(SHORTEST_PAUSE_MS * 1000);
		if (watched[ORDERS].revents)
			OP_TRY(op_collection_obey_broker(collection));
		else if (watched[SIGNALS].revents)
			OP_TRY(op_collection_finish(collection));
		else if (watched[CONTROL].revents)
			op_control_serve(setup->control,
					 op_collection_obey_control,
					 collection);
		if (!is_over(collection))
			OP_TRY(do_chores(collection));
	}
	return NULL;
}

void op_collection_run(const struct op_collection_setup *setup)
{
	struct op_collection collection = {
		.setup = setup,
		.flusher = { .collector = &collection.collector,
			     .sampler = setup->sampler,
			     .dir = setup->dir,
			     .notifier = &setup->log->both,
			     .memory = &setup->shared->flusher,
			     .retention = setup->retention },
		.signals = -1,
		.pause_ms = SHORTEST_PAUSE_MS,
	};
	struct op_error *err = prepare(&collection);

	if (!err) {
		op_order_answer(setup->orders, OP_ORDER_DONE, NULL);
		err = collect(&collection);
	}
	op_flusher_close(&collection.flusher);
	op_seccomp_report(&setup->log->both);
	op_order_answer(setup->orders,
			collection.finished    ? OP_ORDER_FINISHED :
			collection.handed_over ? OP_ORDER_HANDED_OVER :
						 OP_ORDER_FAILED,
			err);
}
