#include "libop/query/op_comparison_notes.h"

#include <math.h>

#include "libop/query/op_health.h"
#include "libop/query/op_trials.h"

enum {
	ENOUGH_RUNS = 6 /* on both sides together */
};

static const double share_that_matters = 0.01;

static struct op_error *note_noise(struct op_comparison *comparison,
				   size_t functions)
{
	size_t runs = comparison->trials.count;
	struct op_texts *notes = &comparison->notes;

	OP_TRY(op_texts_add(
		notes,
		"the intervals hold together with 95%% confidence, allowing for %zu function%s",
		functions, functions == 1 ? "" : "s"));
	if (runs == OP_SIDES)
		return op_texts_add(
			notes,
			"one pair of runs shows only sampling noise; repeated runs (OLD1,OLD2,... NEW1,NEW2,...) also cover the machine's");
	return op_texts_add(
		notes,
		"they cover sampling noise and the spread between runs%s",
		runs < ENOUGH_RUNS ?
			", of which so few runs tell little: record five of each" :
			"");
}

static struct op_error *note_trial(struct op_comparison *comparison,
				   const struct op_trial *trial)
{
	if (trial->lost)
		OP_TRY(op_texts_add(
			&comparison->notes,
			"%s lost %.2g%% of its samples: its costs are scaled up, and the intervals widened",
			trial->name, 100 * trial->lost));
	if (trial->hosts > 1 && comparison->basis == OP_PER_SECOND)
		OP_TRY(op_texts_add(
			&comparison->notes,
			"%s has %zu hosts: its costs are per second of one host",
			trial->name, trial->hosts));
	if (!trial->incomplete || comparison->basis != OP_PER_RUN)
		return NULL;
	return op_texts_add(&comparison->notes,
			    "%s is incomplete, so its costs are too low",
			    trial->name);
}

static const struct op_trial *trial_of(const struct op_comparison *comparison,
				       size_t run)
{
	return &comparison->trials.items[comparison->trial_of_run.items[run]];
}

static struct op_error *note_machines(struct op_comparison *comparison)
{
	const struct op_profile *profile = comparison->profile;
	op_string first = profile->runs.items->cpu_model;

	op_for_each (run, &profile->runs)
		if (first && run->cpu_model && run->cpu_model != first)
			return op_texts_add(
				&comparison->notes,
				"the runs are from different CPUs: %s and %s",
				op_profile_text(profile, first),
				op_profile_text(profile, run->cpu_model));
	return NULL;
}

/* A cut stack is missing from the totals of its outer functions. */
static struct op_error *note_cut_stacks(struct op_comparison *comparison)
{
	double whole[OP_SIDES] = {}, all[OP_SIDES] = {};

	op_for_each (account, &comparison->profile->accounts) {
		enum op_side side =
			trial_of(comparison, account->key.run)->side;

		whole[side] += (double)account->counters[OP_STACKS_WHOLE];
		all[side] += (double)op_stacks_recorded(account->counters);
	}
	if (!comparison->has_stacks || !all[OP_OLD] || !all[OP_NEW])
		return NULL;
	double old = 1 - whole[OP_OLD] / all[OP_OLD];
	double new = 1 - whole[OP_NEW] / all[OP_NEW];

	if (fabs(new - old) < share_that_matters)
		return NULL;
	return op_texts_add(
		&comparison->notes,
		"%.1f%% of the old stacks are cut and %.1f%% of the new, which shifts the totals of outer functions",
		100 * old, 100 * new);
}

/* Each recording that operf --append adds is more work, not a repetition. */
static struct op_error *note_appended(struct op_comparison *comparison)
{
	const struct op_numbers *trials = &comparison->trial_of_run;

	if (comparison->basis != OP_PER_RUN)
		return NULL;
	for (size_t i = 1; i < trials->count; i++)
		if (trials->items[i] == trials->items[i - 1])
			return op_texts_add(
				&comparison->notes,
				"%s holds several recordings, which count as one run",
				trial_of(comparison, i)->name);
	return NULL;
}

static struct op_error *note_endings(struct op_comparison *comparison)
{
	op_auto(error) struct op_error *unlike =
		op_trials_check_endings(comparison);

	return unlike ?
		       op_texts_add(&comparison->notes, "%s", unlike->message) :
		       NULL;
}

struct op_error *op_add_comparison_notes(struct op_comparison *comparison,
					 size_t functions)
{
	op_for_each (trial, &comparison->trials)
		OP_TRY(note_trial(comparison, trial));
	OP_TRY(note_endings(comparison));
	OP_TRY(note_appended(comparison));
	OP_TRY(note_machines(comparison));
	OP_TRY(note_cut_stacks(comparison));
	return note_noise(comparison, functions);
}
