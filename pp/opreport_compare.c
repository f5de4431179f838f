#include "pp/opreport_compare.h"

#include "libop/format/op_comparison_writers.h"
#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"
#include "libop/query/op_inlines.h"
#include "libop/query/op_trials.h"

enum {
	FAILURES_TOLD = 10
};

static void tell_of_run(void *name, const char *message)
{
	/* The header of a comparison has the time of each run. */
	if (!op_starts_with(message, "Time: "))
		op_notify(&op_cli_stderr, "%s: %s", (const char *)name,
			  message);
}

static struct op_error *specify(const struct opreport_options *options,
				const struct opreport_run *run,
				struct pp_source *source)
{
	op_auto(texts) struct op_texts words = {};

	source->query = options->source.query;
	source->query.spec = (struct op_spec){};
	op_for_each (word, &options->sides.common)
		if (!op_texts_contain(&run->words, *word))
			OP_TRY(op_texts_add(&words, "%s", *word));
	op_for_each (word, &run->words)
		OP_TRY(op_texts_add(&words, "%s", *word));
	OP_TRY(pp_source_specify(source, &words));
	if (run->session_dir) {
		free(op_take(&source->query.spec.archive));
		source->query.session_dir = run->session_dir;
	}
	source->query.notifier = (struct op_notifier){ tell_of_run, run->name };
	return NULL;
}

#define op_drop_own_lines op_source_lines_clear

/* Only the run's own archive may hold its binaries. */
static struct op_error *name_apart(const struct opreport_options *options,
				   const struct pp_source *source,
				   struct op_profile *profile)
{
	const struct op_naming naming = { &source->search,
					  OP_PERCENT_THAT_MATTERS,
					  source->verbose };
	op_auto(unnamed) struct op_unnamed unnamed = {};
	op_auto(own_lines) struct op_source_lines lines = {
		.profile = profile, .search = &source->search
	};

	if (source->query.spec.archive || options->report.inlines)
		OP_TRY(op_name_frames(profile, &naming, &unnamed));
	if (!options->report.inlines)
		return NULL;
	OP_TRY(op_expand_inlines(profile, &lines));
	return op_source_lines_explain(&lines, OP_PERCENT_THAT_MATTERS,
				       &source->query.notifier);
}

/* Copies agree perfectly, which would pass for a machine without noise. */
static struct op_error *refuse_repetition(const struct opreport_run *run,
					  const struct op_selection *one,
					  struct op_texts *seen)
{
	const uint8_t *id = one->profile.runs.items->key.id;
	uint64_t halves[2];

	memcpy(halves, id, sizeof(halves));
	op_auto(free) char *mark = op_format(
		"%d %llx %llx %lld %lld", run->side,
		(unsigned long long)halves[0], (unsigned long long)halves[1],
		(long long)one->coverage.covered.begin,
		(long long)one->coverage.covered.end);

	if (!mark)
		return op_error_nomem();
	if (!op_texts_contain(seen, mark))
		return op_texts_add(seen, "%s", mark);
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "this recording is in its list twice"),
		"repeated runs must each be recorded anew");
}

static struct op_error *read_run(const struct opreport_options *options,
				 const struct opreport_run *run,
				 struct op_texts *seen,
				 struct opreport_findings *findings)
{
	op_auto(source) struct pp_source source = {};
	op_auto(selection) struct op_selection one = {};

	OP_TRY(specify(options, run, &source));
	if (!options->diffs_shares || run->side == OP_OLD)
		source.says_nothing = true;
	OP_TRY(pp_source_read(&source, &one));
	OP_TRY(op_query_require_samples(&source.query, &one));
	OP_TRY(refuse_repetition(run, &one, seen));
	op_health_notify(&source.query, &one);
	OP_TRY(op_coverage_notify(&one.coverage, &source.query.notifier));
	const struct op_trial trial = {
		.side = run->side,
		.name = run->name,
		.has_stacks = op_trial_has_stacks(&one.profile),
	};

	OP_TRY(name_apart(options, &source, &one.profile));
	return op_trials_add(&findings->comparison, &findings->selection, trial,
			     &one);
}

struct op_error *opreport_read_runs(const struct opreport_options *options,
				    struct opreport_findings *findings)
{
	op_auto(texts) struct op_texts seen = {};

	op_for_each (run, &options->sides.runs) {
		struct op_error *err = read_run(options, run, &seen, findings);

		if (err)
			return op_error_wrap(err, "%s", run->name);
	}
	return NULL;
}

static bool chose_events(const struct opreport_sides *sides)
{
	op_for_each (run, &sides->runs)
		if (!opreport_run_word(run, "event:"))
			return false;
	return true;
}

/* A run that was cut short looks cheap, which could pass or fail the gate. */
static struct op_error *
require_whole_runs(const struct op_comparison *comparison)
{
	op_for_each (trial, &comparison->trials)
		if (trial->incomplete && comparison->basis == OP_PER_RUN)
			return op_error_hint(
				op_error_new(
					OP_ERROR_DATA,
					"--fail-above cannot judge %s, whose recording is incomplete",
					trial->name),
				"record it again, or compare with --per=second");
	struct op_error *err = op_trials_check_endings(comparison);

	return err ? op_error_hint(
			     op_error_wrap(err, "--fail-above"),
			     "mend the command and record it again, or compare with --per=second") :
		     NULL;
}

static void tell_notes(const struct op_comparison *comparison)
{
	op_for_each (note, &comparison->notes)
		op_notify(&op_cli_stderr, "%s", *note);
}

static struct op_error *diff_shares(const struct opreport_options *options,
				    struct opreport_findings *findings)
{
	OP_TRY(op_comparison_pair(&findings->comparison,
				  &findings->selection.profile,
				  &options->filter, options->report.style));
	OP_TRY(op_share_diff_build(
		&findings->comparison, &findings->selection, &options->report,
		chose_events(&options->sides), &findings->diff));
	tell_notes(&findings->comparison);
	return NULL;
}

struct op_error *opreport_compare(const struct opreport_options *options,
				  struct opreport_findings *findings)
{
	struct op_comparison *comparison = &findings->comparison;
	uint32_t traits = options->format->traits;

	if (options->diffs_shares)
		return diff_shares(options, findings);
	comparison->basis = options->basis;
	comparison->has_gate = options->has_gate;
	comparison->fail_above = options->fail_above;
	if (options->has_gate)
		OP_TRY(require_whole_runs(comparison));
	OP_TRY(op_trials_settle(comparison, &findings->selection,
				chose_events(&options->sides)));
	OP_TRY(op_comparison_pair(comparison, &findings->selection.profile,
				  &options->filter, options->report.style));
	OP_TRY(op_comparison_judge(comparison, &options->report));
	findings->document.comparison = comparison;
	if (!(traits & OP_FORMAT_REMARKS) &&
	    (!(traits & OP_FORMAT_TELLS_TIME) || options->layout.no_header))
		tell_notes(comparison);
	return NULL;
}

static struct op_error *tell_failure(const struct op_comparison *comparison,
				     const char *what,
				     const struct op_change *change)
{
	op_auto(free) char *text = op_change_text(comparison, change);

	if (!text)
		return op_error_nomem();
	op_notify(&op_cli_stderr, "%s rose by more than %g%%: %s", what,
		  comparison->fail_above, text);
	return NULL;
}

struct op_error *opreport_tell_gate(const struct op_comparison *comparison)
{
	const struct op_pairing *pairing = &comparison->pairing;
	size_t failures = 0;

	if (comparison->whole_fails)
		OP_TRY(tell_failure(comparison, "the total",
				    &comparison->whole));
	op_for_each (position, &comparison->shown) {
		const struct op_pair *pair = &pairing->pairs.items[*position];
		const struct op_compared *function =
			&comparison->functions.items[*position];

		if (!function->fails || ++failures > FAILURES_TOLD)
			continue;
		op_auto(free) char *what = op_format(
			"%s in %s", op_pair_text(pairing, pair->symbol),
			op_pair_text(pairing, pair->image));

		OP_TRY(what ? tell_failure(comparison, what, &function->self) :
			      op_error_nomem());
	}
	if (failures > FAILURES_TOLD)
		op_notify(&op_cli_stderr, "and so did %zu more",
			  failures - FAILURES_TOLD);
	return NULL;
}
