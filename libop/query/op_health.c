#include "libop/query/op_health.h"

#include <inttypes.h>

#include "libop/query/op_filter.h"
#include "libutil/op_time.h"

/* A pause lasts a timer tick, so rarer ones than this cannot move a share. */
static const double throttles_that_matter = 0.001; /* per sample */
static const double multiplexed_below = 0.99; /* of the time enabled */

enum op_run_state op_run_state(const struct op_selection *selection,
			       const struct op_run *run)
{
	if (run->finished)
		return OP_RUN_FINISHED;
	op_for_each (live, &selection->live_runs)
		if (run == &selection->profile.runs.items[*live])
			return OP_RUN_RECORDING;
	return OP_RUN_ENDED_EARLY;
}

const char *op_run_state_name(enum op_run_state state)
{
	static const char *const states[] = {
		[OP_RUN_FINISHED] = "finished",
		[OP_RUN_RECORDING] = "recording",
		[OP_RUN_ENDED_EARLY] = "ended early",
	};

	return states[state];
}

struct op_account op_event_account(const struct op_profile *profile,
				   const struct op_event_info *event)
{
	struct op_account sum = {};

	op_for_each (account, &profile->accounts)
		if (event == &profile->events.items[account->key.event])
			for (int i = 0; i < OP_COUNTERS; i++)
				sum.counters[i] += account->counters[i];
	return sum;
}

bool op_event_is_traced(const struct op_profile *profile,
			const struct op_event_info *event)
{
	return !strcmp(op_profile_text(profile, event->description),
		       OP_TRACED_EVENT);
}

uint64_t op_stacks_recorded(const uint64_t *counters)
{
	uint64_t sum = 0;

	for (int i = OP_STACKS_WHOLE; i <= OP_STACKS_CUT_PROCESS; i++)
		sum += counters[i];
	return sum;
}

const char *op_time_text(int64_t time, char text[OP_TIME_TEXT_SIZE])
{
	time_t seconds = time / OP_SECOND;
	struct tm parts;

	if (!gmtime_r(&seconds, &parts) ||
	    !strftime(text, OP_TIME_TEXT_SIZE, "%FT%TZ", &parts))
		return "";
	return text;
}

static void notify_early_end(const struct op_notifier *notifier,
			     const struct op_selection *selection)
{
	char text[OP_TIME_TEXT_SIZE];
	const struct op_run *last = NULL;

	op_for_each (run, &selection->profile.runs)
		if (op_run_state(selection, run) == OP_RUN_ENDED_EARLY)
			last = run;
	if (last)
		op_notify(
			notifier,
			"a recording ended early (killed, or out of disk space): its samples after %s are missing",
			op_time_text(last->end, text));
}

static void notify_losses(const struct op_notifier *notifier, const char *event,
			  const uint64_t *counters)
{
	uint64_t lost = counters[OP_LOST_SAMPLES];
	uint64_t dropped =
		counters[OP_DROPPED_DAMAGED] + counters[OP_DROPPED_WRITE];
	double taken = (double)counters[OP_RECEIVED] + (double)lost;

	if (lost)
		op_notify(
			notifier,
			"%s: %" PRIu64
			" samples (%.2f%%) were lost in the kernel; if that is many, record at a lower rate",
			event, lost, 100 * (double)lost / taken);
	if (dropped)
		op_notify(
			notifier,
			"%s: %" PRIu64
			" samples were dropped as damaged or unwritable; see opreport --stats",
			event, dropped);
}

/* By how much the event's count falls short for having shared a counter. */
static double scale_of(const uint64_t *counters)
{
	double enabled = (double)counters[OP_TIME_ENABLED];
	double running = (double)counters[OP_TIME_RUNNING];

	return running && running < multiplexed_below * enabled ?
		       enabled / running :
		       1;
}

void op_health_scale(struct op_profile *profile)
{
	op_for_each (event, &profile->events) {
		double scale =
			scale_of(op_event_account(profile, event).counters);

		if (scale == 1)
			continue;
		op_for_each (count, &profile->counts)
			if (event == &profile->events.items[count->key.event])
				count->weight = (uint64_t)OP_MIN(
					(double)count->weight * scale + 0.5,
					0x1p63);
	}
}

static bool is_silent(const uint64_t *counters)
{
	return counters[OP_TIME_ENABLED] && !counters[OP_EVENT_COUNT] &&
	       !counters[OP_RECEIVED];
}

struct op_error *op_health_explain_silence(const struct op_query *query,
					   const struct op_profile *profile)
{
	struct op_error *err = NULL;

	op_for_each (event, &profile->events) {
		struct op_account account = op_event_account(profile, event);

		if (!op_filter_event(&query->spec, profile, event))
			continue;
		op_error_destroy(err);
		if (!is_silent(account.counters))
			return NULL;
		err = op_error_new(
			OP_ERROR_MISSING, "no samples, since %s %s",
			op_profile_text(profile, event->key.name),
			op_event_silence(account.counters[OP_TIME_RUNNING]));
	}
	return err;
}

static void notify_pauses(const struct op_notifier *notifier, const char *event,
			  const uint64_t *counters)
{
	double scale = scale_of(counters);

	if ((double)counters[OP_THROTTLES] >
	    throttles_that_matter * (double)counters[OP_RECEIVED])
		op_notify(
			notifier,
			"%s: the kernel throttled sampling %" PRIu64
			" times, so bursts are under-counted; record at a lower rate",
			event, counters[OP_THROTTLES]);
	if (is_silent(counters))
		op_notify(notifier, "%s %s", event,
			  op_event_silence(counters[OP_TIME_RUNNING]));
	else if (scale > 1)
		op_notify(
			notifier,
			"%s was multiplexed and ran %.1f%% of the time: its weights are scaled by %.2f, its samples are as taken; record fewer events at once",
			event, 100 / scale, scale);
}

static void notify_gaps(const struct op_notifier *notifier, const char *event,
			uint64_t gaps)
{
	if (gaps)
		op_notify(
			notifier,
			"%s: the trace has %" PRIu64
			" gap%s, whose instructions are not counted; optrace report tells why",
			event, gaps, gaps > 1 ? "s" : "");
}

void op_health_notify(const struct op_query *query,
		      const struct op_selection *selection)
{
	const struct op_profile *profile = &selection->profile;

	/* A report that is about time shows that as a gap. */
	if (!selection->coverage.timed)
		notify_early_end(&query->notifier, selection);
	op_for_each (event, &profile->events) {
		if (!op_filter_event(&query->spec, profile, event))
			continue;
		struct op_account account = op_event_account(profile, event);
		const char *name = op_profile_text(profile, event->key.name);

		notify_losses(&query->notifier, name, account.counters);
		if (op_event_is_traced(profile, event))
			notify_gaps(&query->notifier, name,
				    account.counters[OP_THROTTLES]);
		else
			notify_pauses(&query->notifier, name, account.counters);
	}
}
