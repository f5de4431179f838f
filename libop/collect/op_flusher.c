#include "libop/collect/op_flusher.h"

#include "libop/collect/op_run.h"
#include "libutil/op_time.h"

/* Old counts must age on an idle machine too. */
static const int64_t upkeep_interval = OP_MINUTE;

static struct op_error *open_writer(struct op_flusher *flusher)
{
	if (flusher->writer &&
	    op_session_writer_is_current(flusher->writer, flusher->dir))
		return NULL;
	op_session_writer_close(op_take(&flusher->writer));
	OP_TRY(op_session_writer_open(flusher->dir, &flusher->writer));
	op_session_writer_retain(flusher->writer, &flusher->retention);
	return NULL;
}

static struct op_error *append(struct op_flusher *flusher,
			       const struct op_profile *profile, bool last)
{
	const struct op_sink *sink = flusher->collector->setup->settings->sink;

	if (sink)
		return sink->take(sink->context, profile);
	OP_TRY(open_writer(flusher));
	return op_session_append(flusher->writer, profile, last);
}

static struct op_error *append_late(void *flusher,
				    const struct op_profile *profile)
{
	return append(flusher, profile, false);
}

/* Behind those that wait, so that flushes stay in order. Sets the fate. */
static struct op_error *write_or_keep(struct op_flusher *flusher,
				      const struct op_profile *profile,
				      bool last)
{
	struct op_backlog *backlog = &flusher->memory->backlog;
	struct op_error *err = op_backlog_drain(backlog, append_late, flusher);

	if (!err)
		err = append(flusher, profile, last);
	if (!err)
		flusher->fate = OP_FLUSH_WRITTEN;
	else if (op_backlog_add(backlog, profile))
		flusher->fate = OP_FLUSH_WAITS;
	else
		flusher->fate = OP_FLUSH_DROPPED;
	return err;
}

struct op_error *op_flusher_open(struct op_flusher *flusher)
{
	struct op_flusher_memory *memory = flusher->memory;

	memcpy(memory->run_id, flusher->collector->setup->run_id,
	       sizeof(memory->run_id));
	memory->begin = op_now(CLOCK_REALTIME);
	flusher->is_open = true;
	if (flusher->collector->setup->settings->sink)
		return NULL;
	return open_writer(flusher);
}

static struct op_error *write_dead_run(struct op_flusher *flusher)
{
	op_auto(profile) struct op_profile profile = {};

	OP_TRY(op_run_begin(&profile, flusher->collector->setup));
	struct op_run *run = &profile.runs.items[0];

	memcpy(run->key.id, flusher->memory->run_id, sizeof(run->key.id));
	run->monotonic_begin -= run->begin - flusher->memory->begin;
	run->begin = run->end = flusher->memory->begin;
	OP_TRY(write_or_keep(flusher, &profile, false));
	/* Readers take the run of the latest flush for the live one. */
	return op_flusher_flush(flusher, false);
}

struct op_error *op_flusher_take_over(struct op_flusher *flusher)
{
	op_auto(error) struct op_error *err = NULL;

	if (flusher->memory->begin &&
	    memcmp(flusher->memory->run_id, flusher->collector->setup->run_id,
		   sizeof(flusher->memory->run_id)) != 0)
		err = write_dead_run(flusher);
	OP_TRY(op_flusher_open(flusher));
	return op_take(&err);
}

/* Totals fall when an event is retired as a duplicate. */
static uint64_t growth(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static void account_for_kernel(struct op_flusher *flusher)
{
	struct op_collector *collector = flusher->collector;
	const struct op_sampler_totals before = flusher->accounted;
	struct op_sampler_totals *now = &flusher->accounted;

	flusher->memory->kernel_samples += collector->kernel_samples;
	collector->kernel_samples = 0;
	op_sampler_read(flusher->sampler, now);
	op_collector_counters(collector, 0)[OP_LOST_PROCESS_RECORDS] +=
		growth(before.lost_process_records, now->lost_process_records);
	for (size_t i = 0; i < collector->profile.events.count; i++) {
		const struct op_event_totals *from = &before.events[i];
		const struct op_event_totals *to = &now->events[i];
		uint64_t *counters = op_collector_counters(collector, i);

		counters[OP_EVENT_COUNT] += growth(from->count, to->count);
		counters[OP_TIME_ENABLED] +=
			growth(from->time_enabled, to->time_enabled);
		counters[OP_TIME_RUNNING] +=
			growth(from->time_running, to->time_running);
		counters[OP_LOST_SAMPLES] += growth(from->lost, to->lost);
		counters[OP_RECEIVED] += growth(from->filtered, to->filtered);
		counters[OP_FILTERED_PROCESS] +=
			growth(from->filtered, to->filtered);
		counters[OP_RECEIVED_WEIGHT] +=
			growth(from->filtered_weight, to->filtered_weight);
	}
}

/* The samples of a dropped flush are gone, but the next owns up to them. */
static void settle_accounts(struct op_flusher *flusher, bool kept)
{
	op_for_each (account, &flusher->writing.accounts) {
		uint32_t event = account->key.event;
		uint64_t *sum =
			kept ? flusher->memory->totals[event] :
			       op_collector_counters(flusher->collector, event);

		if (!kept) {
			account->counters[OP_DROPPED_WRITE] +=
				account->counters[OP_STORED];
			account->counters[OP_STORED] = 0;
			for (int i = OP_STACKS_WHOLE; i <= OP_STACKS_DIFFERING;
			     i++)
				account->counters[i] = 0;
		}
		for (int i = 0; i < OP_COUNTERS; i++)
			sum[i] += account->counters[i];
	}
	op_profile_clear(&flusher->writing);
}

static void note_write(struct op_flusher_memory *memory,
		       const struct op_profile *flush)
{
	const struct op_run *run = &flush->runs.items[0];
	uint64_t stored = 0;

	op_for_each (account, &flush->accounts)
		stored += account->counters[OP_STORED];
	memory->last_flush = run->end;
	/* A dump just after a flush holds too little to tell. */
	if (run->end - run->begin > OP_SECOND / 4)
		memory->samples_a_second = (double)stored * OP_SECOND /
					   (double)(run->end - run->begin);
}

static void tell_fate(struct op_flusher *flusher, const struct op_error *err)
{
	/* At the edge of a full backlog, small flushes fit and others do not.
	 */
	if (err ? flusher->fate <= flusher->told :
		  flusher->told == OP_FLUSH_WRITTEN)
		return;
	flusher->told = flusher->fate;
	if (!err)
		op_notify(flusher->notifier, "samples are being written again");
	else
		op_notify(flusher->notifier,
			  "%s until they can be written again: %s%s%s",
			  flusher->fate == OP_FLUSH_WAITS ?
				  "keeping samples in memory" :
				  "dropping samples",
			  err->message, err->hint ? "; " : "",
			  err->hint ? err->hint : "");
}

static void finish_write(struct op_flusher *flusher, const struct op_error *err)
{
	struct op_flusher_memory *memory = flusher->memory;

	snprintf(memory->trouble, sizeof(memory->trouble), "%s",
		 err ? err->message : "");
	if (!err)
		note_write(memory, &flusher->writing);
	settle_accounts(flusher, flusher->fate != OP_FLUSH_DROPPED);
}

static void *write_in_background(void *context)
{
	struct op_flusher *flusher = context;

	flusher->result = write_or_keep(flusher, &flusher->writing, false);
	return NULL;
}

static void finish_background_write(struct op_flusher *flusher)
{
	op_auto(error) struct op_error *err = op_take(&flusher->result);

	flusher->busy = false;
	finish_write(flusher, err);
	tell_fate(flusher, err);
}

void op_flusher_look(struct op_flusher *flusher)
{
	if (flusher->busy && !pthread_tryjoin_np(flusher->thread, NULL))
		finish_background_write(flusher);
}

static void wait_for_write(struct op_flusher *flusher)
{
	if (flusher->busy && !pthread_join(flusher->thread, NULL))
		finish_background_write(flusher);
}

void op_flusher_close(struct op_flusher *flusher)
{
	wait_for_write(flusher);
	flusher->is_open = false;
	op_session_writer_close(op_take(&flusher->writer));
}

void op_flusher_set_paused(struct op_flusher *flusher, bool paused)
{
	if (flusher->is_paused)
		op_run_start_now(flusher->collector->profile.runs.items);
	flusher->is_paused = paused;
}

static struct op_error *take_flush(struct op_flusher *flusher, bool finished)
{
	account_for_kernel(flusher);
	if (flusher->is_paused)
		op_run_start_now(flusher->collector->profile.runs.items);
	OP_TRY(op_collector_take(flusher->collector, finished,
				 &flusher->writing));
	struct op_run *run = flusher->writing.runs.items;

	if (flusher->is_paused)
		run->end = run->begin;
	return NULL;
}

static bool has_news(const struct op_profile *profile)
{
	op_for_each (account, &profile->accounts)
		if (account->counters[OP_RECEIVED])
			return true;
	return false;
}

static bool has_work(const struct op_flusher *flusher, int64_t now)
{
	const struct op_retention *retention = &flusher->retention;
	bool ages = retention->detail || retention->minutes || retention->age ||
		    retention->bytes;

	return has_news(&flusher->collector->profile) ||
	       !op_backlog_is_empty(&flusher->memory->backlog) ||
	       (ages && now >= flusher->next_upkeep);
}

struct op_error *op_flusher_begin(struct op_flusher *flusher)
{
	int64_t now = op_now(CLOCK_MONOTONIC);

	op_flusher_look(flusher);
	if (flusher->busy || !flusher->is_open || !has_work(flusher, now))
		return NULL;
	flusher->next_upkeep = now + upkeep_interval;
	OP_TRY(take_flush(flusher, false));
	flusher->busy = !pthread_create(&flusher->thread, NULL,
					write_in_background, flusher);
	if (!flusher->busy) {
		write_in_background(flusher);
		finish_background_write(flusher);
	}
	return NULL;
}

struct op_error *op_flusher_flush(struct op_flusher *flusher, bool finished)
{
	wait_for_write(flusher);
	OP_TRY(take_flush(flusher, finished));
	struct op_error *err =
		write_or_keep(flusher, &flusher->writing, finished);

	finish_write(flusher, err);
	if (!err)
		tell_fate(flusher, NULL);
	return err;
}
