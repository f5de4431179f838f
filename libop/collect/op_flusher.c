#include "libop/collect/op_flusher.h"

#include "libop/collect/op_run.h"
#include "libutil/op_time.h"

static struct op_error *open_writer(struct op_flusher *flusher)
{
	if (flusher->writer &&
	    op_session_writer_is_current(flusher->writer, flusher->dir))
		return NULL;
	op_session_writer_close(op_take(&flusher->writer));
	return op_session_writer_open(flusher->dir, &flusher->writer);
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
	OP_TRY(append(flusher, &profile, false));
	/* Readers take the run of the latest flush for the live one. */
	return op_flusher_flush(flusher, false);
}

struct op_error *op_flusher_take_over(struct op_flusher *flusher)
{
	op_auto(error) struct op_error *err = NULL;

	if (memcmp(flusher->memory->run_id, flusher->collector->setup->run_id,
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
	}
}

/* The samples of a failed write are gone, but the next flush owns up to them.
 */
static void settle_accounts(struct op_flusher *flusher, bool written)
{
	op_for_each (account, &flusher->writing.accounts) {
		uint32_t event = account->key.event;
		uint64_t *sum = written ? flusher->memory->totals[event] :
					  op_collector_counters(
						  flusher->collector, event);

		if (!written) {
			account->counters[OP_DROPPED_WRITE] +=
				account->counters[OP_STORED];
			account->counters[OP_STORED] = 0;
			for (int i = OP_STACKS_WHOLE;
			     i <= OP_STACKS_CUT_PROCESS; i++)
				account->counters[i] = 0;
		}
		for (int i = 0; i < OP_COUNTERS; i++)
			sum[i] += account->counters[i];
	}
	op_profile_clear(&flusher->writing);
}

static void *write_in_background(void *context)
{
	struct op_flusher *flusher = context;

	flusher->result = append(flusher, &flusher->writing, false);
	return NULL;
}

static void finish_background_write(struct op_flusher *flusher)
{
	op_auto(error) struct op_error *err = op_take(&flusher->result);
	bool was_failing = flusher->failing;

	flusher->busy = false;
	flusher->failing = err != NULL;
	settle_accounts(flusher, !err);
	if (err && !was_failing)
		op_notify_error(flusher->notifier,
				op_error_wrap(op_take(&err),
					      "dropping samples until they can "
					      "be written again"));
	else if (!err && was_failing)
		op_notify(flusher->notifier, "samples are being written again");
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

static bool has_news(const struct op_profile *profile)
{
	op_for_each (account, &profile->accounts)
		if (account->counters[OP_RECEIVED])
			return true;
	return false;
}

struct op_error *op_flusher_begin(struct op_flusher *flusher)
{
	if (flusher->busy && !pthread_tryjoin_np(flusher->thread, NULL))
		finish_background_write(flusher);
	if (flusher->busy || !flusher->is_open ||
	    !has_news(&flusher->collector->profile))
		return NULL;
	account_for_kernel(flusher);
	OP_TRY(op_collector_take(flusher->collector, false, &flusher->writing));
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
	account_for_kernel(flusher);
	OP_TRY(op_collector_take(flusher->collector, finished,
				 &flusher->writing));
	struct op_error *err = append(flusher, &flusher->writing, finished);

	settle_accounts(flusher, !err);
	return err;
}
