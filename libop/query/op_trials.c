#include "libop/query/op_trials.h"

#include "libop/query/op_health.h"

/* Of samples: fewer than this may lack a stack without changing a total. */
static const double negligible = 0.01;

bool op_trial_has_stacks(const struct op_profile *profile)
{
	double stacks = 0, stored = 0;

	op_for_each (account, &profile->accounts) {
		stacks += (double)op_stacks_recorded(account->counters);
		stored += (double)account->counters[OP_STORED];
	}
	return stacks ? stacks >= (1 - negligible) * stored :
			op_has_stacks(profile);
}

static bool is_range_of_time(const struct op_selection *selection)
{
	return selection->coverage.asked.begin != INT64_MIN ||
	       selection->coverage.asked.end != INT64_MAX;
}

static uint8_t exit_status_of(const struct op_selection *selection)
{
	uint8_t highest = 0;

	op_for_each (run, &selection->profile.runs)
		highest = OP_MAX(highest, op_run_exit_status(run));
	return is_range_of_time(selection) ? 0 : highest;
}

static bool is_incomplete(const struct op_selection *selection)
{
	if (selection->summary.damaged_segments)
		return true;
	/* A range of time is whole if it has no gap, whatever came after. */
	if (is_range_of_time(selection))
		return selection->coverage.holes.count;
	op_for_each (run, &selection->profile.runs)
		if (op_run_state(selection, run) == OP_RUN_ENDED_EARLY)
			return true;
	return false;
}

/* Two trials may be parts of one recording, whose samples must stay apart. */
static struct op_error *claim_runs(struct op_comparison *comparison,
				   struct op_profile *profile)
{
	op_for_each (run, &profile->runs) {
		size_t number = comparison->trial_of_run.count;

		memset(run->key.id, 0, sizeof(run->key.id));
		memcpy(run->key.id, &number, sizeof(number));
		OP_TRY(op_vector_push(&comparison->trial_of_run,
				      comparison->trials.count));
	}
	op_table_reindex(&profile->runs);
	return NULL;
}

static struct op_error *add_selection(struct op_selection *all,
				      struct op_selection *one)
{
	op_for_each (path, &one->sessions)
		OP_TRY(op_texts_add(&all->sessions, "%s", *path));
	op_for_each (run, &one->live_runs)
		OP_TRY(op_vector_push(&all->live_runs,
				      all->profile.runs.count + *run));
	all->merge = one->merge;
	all->session_samples += one->session_samples;
	all->summary.segments += one->summary.segments;
	all->summary.bytes += one->summary.bytes;
	all->summary.damaged_segments += one->summary.damaged_segments;
	all->summary.damaged_samples += one->summary.damaged_samples;
	if (all->profile.runs.count)
		return op_profile_merge(&all->profile, &one->profile, 0);
	all->profile = one->profile;
	one->profile = (struct op_profile){};
	return NULL;
}

struct op_error *op_trials_add(struct op_comparison *comparison,
			       struct op_selection *all, struct op_trial trial,
			       struct op_selection *one)
{
	trial.covered = one->coverage.covered;
	trial.recorded = op_recorded_time(&one->coverage, trial.covered);
	trial.hosts = one->coverage.hosts;
	trial.host_time = trial.hosts > 1 ? one->coverage.host_time :
					    (double)trial.recorded;
	trial.incomplete = is_incomplete(one);
	trial.exit_status = exit_status_of(one);
	OP_TRY(claim_runs(comparison, &one->profile));
	OP_TRY(op_vector_reserve(&comparison->trials, 1));
	trial.name = strdup(trial.name);
	if (!trial.name)
		return op_error_nomem();
	comparison->trials.items[comparison->trials.count++] = trial;
	comparison->trial_count[trial.side]++;
	comparison->profile = &all->profile;
	return add_selection(all, one);
}

struct op_error *op_trials_check_endings(const struct op_comparison *comparison)
{
	const struct op_trial *low = comparison->trials.items, *high = low;

	op_for_each (trial, &comparison->trials) {
		low = trial->exit_status < low->exit_status ? trial : low;
		high = trial->exit_status > high->exit_status ? trial : high;
	}
	if (low == high || comparison->basis != OP_PER_RUN)
		return NULL;
	return op_error_new(
		OP_ERROR_DATA,
		"the command of %s ended with status %d and that of %s with %d, so they may not have done the same work",
		high->name, high->exit_status, low->name, low->exit_status);
}

/* Which events have samples in which trials. */
struct usage {
	struct op_comparison *comparison;
	struct op_profile *profile;
	bool *used; /* by trial and then event */
	uint32_t chosen[OP_SIDES];
};

static void op_drop_usage(struct usage *usage)
{
	free(usage->used);
}

static bool *use_of(const struct usage *usage, const struct op_trial *trial,
		    size_t event)
{
	size_t position = trial - usage->comparison->trials.items;

	return &usage->used[position * usage->profile->events.count + event];
}

static const char *event_name(const struct usage *usage, uint32_t event)
{
	return op_profile_text(usage->profile,
			       usage->profile->events.items[event].key.name);
}

/* The first event of @trial that agrees with @like, or with OP_NONE any. */
static uint32_t find_event(const struct usage *usage,
			   const struct op_trial *trial, uint32_t like)
{
	const struct op_event_info *events = usage->profile->events.items;

	for (size_t i = 0; i < usage->profile->events.count; i++)
		if (*use_of(usage, trial, i) &&
		    (like == OP_NONE ||
		     op_events_agree(&events[i], &events[like])))
			return i;
	return OP_NONE;
}

/* The first trial that lacks the event which is chosen for its side. */
static const struct op_trial *find_misfit(const struct usage *usage)
{
	op_for_each (trial, &usage->comparison->trials)
		if (find_event(usage, trial, usage->chosen[trial->side]) ==
		    OP_NONE)
			return trial;
	return NULL;
}

static struct op_error *refuse_events(const struct usage *usage,
				      const struct op_trial *misfit)
{
	uint32_t wanted = usage->chosen[OP_OLD];
	uint32_t found = find_event(usage, misfit, OP_NONE);
	bool masks_differ =
		event_name(usage, wanted) == event_name(usage, found);

	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"cannot compare different events: %s has %s, but %s has %s%s",
			usage->comparison->trials.items->name,
			event_name(usage, wanted), misfit->name,
			event_name(usage, found),
			masks_differ ? " with another unit mask" : ""),
		"record both with the same event; if they do count the same thing, put an event: word in each side's braces");
}

static struct op_error *choose_event(struct usage *usage, bool chose_events)
{
	struct op_comparison *comparison = usage->comparison;
	const struct op_trial *old = comparison->trials.items;
	const struct op_trial *new = old + comparison->trial_count[OP_OLD];
	uint32_t *chosen = usage->chosen;

	for (size_t i = 0; i < usage->profile->events.count; i++) {
		chosen[OP_OLD] = chosen[OP_NEW] = i;
		if (!find_misfit(usage))
			return NULL;
	}
	chosen[OP_OLD] = find_event(usage, old, OP_NONE);
	chosen[OP_NEW] = find_event(usage, chose_events ? new : old, OP_NONE);
	const struct op_trial *misfit = find_misfit(usage);

	if (misfit)
		return refuse_events(usage, misfit);
	return op_texts_add(
		&comparison->notes,
		"different events are compared, as asked: %s and %s",
		event_name(usage, chosen[OP_OLD]),
		event_name(usage, chosen[OP_NEW]));
}

static bool is_chosen(const struct usage *usage, const struct op_trial *trial,
		      size_t event)
{
	const struct op_event_info *events = usage->profile->events.items;

	return op_events_agree(&events[event],
			       &events[usage->chosen[trial->side]]);
}

/* Set *@ret to those of OP_EVENT_KERNEL and _USER that only some trials have.
 */
static struct op_error *find_uneven_modes(const struct usage *usage,
					  uint32_t *ret)
{
	const struct op_profile *profile = usage->profile;
	struct op_comparison *comparison = usage->comparison;
	uint32_t all = UINT32_MAX, any = 0;
	bool has_others = false;

	op_for_each (trial, &comparison->trials) {
		uint32_t flags = 0;

		for (size_t i = 0; i < profile->events.count; i++) {
			if (!*use_of(usage, trial, i))
				continue;
			if (is_chosen(usage, trial, i))
				flags |= profile->events.items[i].key.flags;
			else
				has_others = true;
		}
		all &= flags;
		any |= flags;
	}
	comparison->is_time = all & OP_EVENT_CLOCK;
	*ret = any & ~all & (OP_EVENT_KERNEL | OP_EVENT_USER);
	if (*ret == (OP_EVENT_KERNEL | OP_EVENT_USER))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"cannot compare a recording of only the kernel with one of only user code"),
			"record both with the same event");
	if (*ret)
		OP_TRY(op_texts_add(
			&comparison->notes,
			"%s code is left out, since not every run sampled it",
			*ret == OP_EVENT_KERNEL ? "kernel" : "user"));
	if (!has_others)
		return NULL;
	return op_texts_add(
		&comparison->notes,
		"only %s is compared; choose another event with event:NAME",
		event_name(usage, usage->chosen[OP_OLD]));
}

static uint32_t mode_of(const struct op_profile *profile,
			const struct op_count *count)
{
	const struct op_frame *frame = op_count_frame(profile, count);
	const struct op_image_info *image =
		&profile->images.items[frame->key.image];
	bool unknown_kernel =
		image->key.kind == OP_IMAGE_UNKNOWN && !frame->key.address;

	return op_image_is_kernel(image) || unknown_kernel ? OP_EVENT_KERNEL :
							     OP_EVENT_USER;
}

static void keep_common_counts(const struct usage *usage, uint32_t uneven_modes)
{
	struct op_profile *profile = usage->profile;
	size_t kept = 0;

	op_for_each (count, &profile->counts) {
		struct op_trial *trial = (struct op_trial *)op_count_trial(
			usage->comparison, count);

		if (!is_chosen(usage, trial, count->key.event))
			continue;
		/* An event without a period, such as an import's, counts. */
		count->weight = count->weight ?: count->samples;
		trial->samples += count->samples;
		trial->weight += count->weight;
		if (!uneven_modes || !(mode_of(profile, count) & uneven_modes))
			profile->counts.items[kept++] = *count;
	}
	profile->counts.count = kept;
	op_table_reindex(&profile->counts);
}

static struct op_account account_of(const struct usage *usage,
				    const struct op_trial *trial)
{
	const struct op_comparison *comparison = usage->comparison;
	size_t position = trial - comparison->trials.items;
	struct op_account sum = {};

	op_for_each (account, &usage->profile->accounts)
		if (comparison->trial_of_run.items[account->key.run] ==
			    position &&
		    is_chosen(usage, trial, account->key.event))
			for (int i = 0; i < OP_COUNTERS; i++)
				sum.counters[i] += account->counters[i];
	return sum;
}

static double lost_share(const uint64_t *counters, enum op_basis basis)
{
	double taken = (double)counters[OP_RECEIVED] +
		       (double)counters[OP_LOST_SAMPLES];
	double lost = (double)counters[OP_LOST_SAMPLES] +
		      (double)counters[OP_DROPPED_DAMAGED];

	/* A failed write leaves a gap, which is no part of the recorded time.
	 */
	if (basis == OP_PER_RUN)
		lost += (double)counters[OP_DROPPED_WRITE];
	return lost < taken ? lost / taken : 0;
}

static struct op_error *set_scale(const struct usage *usage,
				  struct op_trial *trial)
{
	const struct op_comparison *comparison = usage->comparison;

	trial->lost = lost_share(account_of(usage, trial).counters,
				 comparison->basis);
	trial->scale =
		1 / (1 - trial->lost) / comparison->trial_count[trial->side];
	if (comparison->basis == OP_PER_RUN)
		return NULL;
	if (trial->host_time <= 0)
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "%s has no length in time",
						  trial->name),
				     "compare it with --per=run");
	trial->scale *= (double)OP_SECOND / trial->host_time;
	return NULL;
}

static struct op_error *settle_stacks(struct op_comparison *comparison,
				      struct op_profile *profile)
{
	const struct op_trial *flat = NULL;
	bool any = false;

	op_for_each (trial, &comparison->trials) {
		any |= trial->has_stacks;
		flat = trial->has_stacks ? flat : trial;
	}
	comparison->has_stacks = !flat;
	if (!flat)
		return NULL;
	op_for_each (stack, &profile->stacks)
		stack->key.caller = OP_NONE;
	op_table_reindex(&profile->stacks);
	if (!any)
		return NULL;
	return op_texts_add(
		&comparison->notes,
		"%s has no call stacks, so callers are left out on both sides",
		flat->name);
}

struct op_error *op_trials_settle(struct op_comparison *comparison,
				  struct op_selection *all, bool chose_events)
{
	struct op_profile *profile = &all->profile;
	op_auto(usage) struct usage usage = {
		.comparison = comparison,
		.profile = profile,
		.used = calloc(comparison->trials.count, profile->events.count),
	};
	uint32_t uneven_modes = 0;

	if (!usage.used)
		return op_error_nomem();
	op_for_each (count, &profile->counts)
		*use_of(&usage, op_count_trial(comparison, count),
			count->key.event) = true;
	OP_TRY(choose_event(&usage, chose_events));
	comparison->event = usage.chosen[OP_NEW];
	OP_TRY(find_uneven_modes(&usage, &uneven_modes));
	keep_common_counts(&usage, uneven_modes);
	op_for_each (trial, &comparison->trials)
		OP_TRY(set_scale(&usage, trial));
	return settle_stacks(comparison, profile);
}
