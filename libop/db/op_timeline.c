#include "libop/db/op_timeline.h"

/* No flush lasts longer, so the clock was set meanwhile. */
static const int64_t longest_flush = OP_DAY;
static const int64_t longest_short_run = OP_MINUTE;

static bool are_near(int64_t a, int64_t b)
{
	return op_time_between(OP_MIN(a, b), OP_MAX(a, b)) <= longest_flush;
}

/* What is known to have been recorded around @time, by the counts there. */
static struct op_stretch stretch_around(const struct op_profile *profile,
					uint32_t run, int64_t time)
{
	struct op_period period = { time, time };

	op_for_each (count, &profile->counts)
		if (are_near(count->key.time, time))
			op_period_join(&period,
				       op_period_at(count->key.time,
						    profile->resolution));
	return (struct op_stretch){ period.begin, period.end, run };
}

/* A stretch from 2027 to 2099 would hide every gap to come. */
static struct op_error *add_stretches(struct op_profile *profile, uint32_t row)
{
	int64_t begin = profile->runs.items[row].begin;
	int64_t end = profile->runs.items[row].end;
	struct op_stretch whole = { OP_MIN(begin, end), OP_MAX(begin, end),
				    row };

	if (are_near(begin, end))
		return op_vector_push(&profile->stretches, whole);
	if (profile->runs.count > 1) /* no flush, and not worth a search each */
		return op_vector_push(&profile->stretches,
				      (struct op_stretch){ end, end, row });
	OP_TRY(op_vector_push(&profile->stretches,
			      stretch_around(profile, row, begin)));
	return op_vector_push(&profile->stretches,
			      stretch_around(profile, row, end));
}

struct op_error *op_timeline_spell_out(struct op_profile *profile)
{
	if (profile->stretches.count)
		return NULL;
	for (size_t i = 0; i < profile->runs.count; i++)
		OP_TRY(add_stretches(profile, i));
	op_for_each (account, &profile->accounts) {
		const struct op_run *run =
			&profile->runs.items[account->key.run];
		bool steady = run->begin <= run->end &&
			      are_near(run->begin, run->end);

		account->key.time = steady ? run->begin : run->end;
		account->end = run->end;
	}
	op_table_reindex(&profile->accounts);
	return NULL;
}

struct op_error *op_timeline_mark_unbroken(struct op_profile *flush)
{
	const struct op_run *run = flush->runs.items;

	if (run->end < run->begin || are_near(run->begin, run->end))
		return NULL;
	op_for_each (account, &flush->accounts) {
		account->key.time = run->begin;
		account->end = run->end;
	}
	op_table_reindex(&flush->accounts);
	return op_vector_push(&flush->stretches,
			      (struct op_stretch){ run->begin, run->end, 0 });
}

static struct op_error *sum_accounts(struct op_profile *profile)
{
	op_auto(profile) struct op_profile timed = {
		.accounts = profile->accounts
	};

	memset(&profile->accounts, 0, sizeof(profile->accounts));
	op_for_each (account, &timed.accounts) {
		struct op_account empty = { .key.run = account->key.run,
					    .key.event = account->key.event };
		uint32_t row = 0;

		OP_TRY(op_table_intern(&profile->accounts, &empty, &row));
		for (int i = 0; i < OP_COUNTERS; i++)
			profile->accounts.items[row].counters[i] +=
				account->counters[i];
	}
	return NULL;
}

struct op_error *op_timeline_abbreviate(struct op_profile *profile)
{
	if (profile->stretches.count != profile->runs.count)
		return NULL;
	op_for_each (run, &profile->runs)
		if (op_time_between(run->begin, run->end) > longest_short_run)
			return NULL;
	op_table_clear(&profile->stretches);
	return sum_accounts(profile);
}

struct op_period op_timeline_extent(const struct op_profile *profile)
{
	struct op_period extent = OP_NO_TIME;

	op_for_each (run, &profile->runs)
		op_period_join(&extent, (struct op_period){
						OP_MIN(run->begin, run->end),
						OP_MAX(run->begin, run->end) });
	op_for_each (count, &profile->counts) {
		struct op_period time =
			op_period_at(count->key.time, profile->resolution);

		extent.begin = OP_MIN(extent.begin, time.end - 1);
		extent.end = OP_MAX(extent.end, op_time_after(time.begin, 1));
	}
	return op_period_or_zero(extent);
}

/* Even a stretch of no length lies in some period. */
static bool touches(struct op_period period, int64_t begin, int64_t end)
{
	return begin < period.end &&
	       (end > period.begin || begin >= period.begin);
}

static void cut_stretches(struct op_profile *profile, struct op_period period)
{
	size_t kept = 0;

	op_for_each (stretch, &profile->stretches)
		if (touches(period, stretch->begin, stretch->end))
			profile->stretches.items[kept++] = (struct op_stretch){
				OP_MAX(stretch->begin, period.begin),
				OP_MIN(stretch->end, period.end), stretch->run
			};
	profile->stretches.count = kept;
}

/* A rolled-up account reaches a flush into the next minute, but is not of it.
 */
static void cut_accounts(struct op_profile *profile, struct op_period period,
			 struct op_period *accounted)
{
	bool rolled_up = profile->resolution >= OP_MINUTE;
	size_t kept = 0;

	op_for_each (account, &profile->accounts) {
		struct op_period time = { account->key.time, account->end };

		if (!touches(period, time.begin,
			     rolled_up ? time.begin : time.end))
			continue;
		op_period_join(accounted, time);
		profile->accounts.items[kept++] = *account;
	}
	profile->accounts.count = kept;
}

static struct op_run cut_run(struct op_run run, struct op_period period)
{
	if (op_time_between(run.end, period.end) < OP_SHORTEST_GAP)
		run.finished |= true;
	if (run.begin < period.begin) {
		run.monotonic_begin =
			op_time_after(run.monotonic_begin,
				      op_time_between(run.begin, period.begin));
		run.begin = period.begin;
	}
	run.end = OP_MAX(OP_MIN(run.end, period.end), run.begin);
	return run;
}

/* Unused tasks fall to the first run, if there is one. */
static void renumber_runs(struct op_profile *profile, const uint32_t *rows)
{
	op_for_each (stretch, &profile->stretches)
		stretch->run = rows[stretch->run];
	op_for_each (account, &profile->accounts)
		account->key.run = rows[account->key.run];
	op_for_each (task, &profile->tasks)
		task->key.run = rows[task->key.run];
	if (!profile->runs.count)
		profile->tasks.count = 0;
	op_table_reindex(&profile->runs);
	op_table_reindex(&profile->tasks);
}

static struct op_error *cut_runs(struct op_profile *profile,
				 struct op_period period)
{
	/* Whether each run is needed, and then its new position. */
	op_auto(free) uint32_t *rows =
		calloc(profile->runs.count + 1, sizeof(*rows));
	size_t kept = 0;

	if (!rows)
		return op_error_nomem();
	op_for_each (stretch, &profile->stretches)
		rows[stretch->run] = true;
	op_for_each (account, &profile->accounts)
		rows[account->key.run] = true;
	op_for_each (count, &profile->counts)
		rows[profile->tasks.items[count->key.task].key.run] = true;
	for (size_t i = 0; i < profile->runs.count; i++) {
		if (!rows[i])
			continue;
		profile->runs.items[kept] =
			cut_run(profile->runs.items[i], period);
		rows[i] = kept++;
	}
	profile->runs.count = kept;
	renumber_runs(profile, rows);
	return NULL;
}

struct op_error *op_timeline_cut(struct op_profile *profile,
				 struct op_period period,
				 struct op_period *accounted)
{
	bool whole = op_period_holds(period, OP_ALL_TIME);

	period = op_period_widen(period, profile->resolution);
	cut_stretches(profile, period);
	cut_accounts(profile, period, accounted);
	if (!whole)
		OP_TRY(cut_runs(profile, period));
	return sum_accounts(profile);
}
