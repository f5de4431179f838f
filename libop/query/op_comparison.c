#include "libop/query/op_comparison.h"

#include <math.h>

#include "libop/query/op_comparison_notes.h"
#include "libop/query/op_elapsed.h"
#include "libop/query/op_gate.h"
#include "libop/query/op_stack_walk.h"

/* The 5% chance that any interval misses, and what it is spent on. */
static const double risk_of_whole = 0.01;
static const double risk_of_kind = 0.02; /* self costs; totals */

enum kind {
	SELF,
	TOTAL,
	KINDS
};

/* Of samples of one trial. */
struct sum {
	uint64_t samples, weight;
	double squares; /* of each sample's weight */
};

/* Of one pair. */
struct ledger {
	struct sum trial[KINDS];
	struct sum at_entry; /* all samples, when it came onto the path */
	uint32_t on_path; /* how often */
	struct op_evidence evidence[KINDS][OP_SIDES];
};

struct books {
	const struct op_comparison *comparison;
	struct ledger *ledgers;
	struct op_numbers path; /* the pairs on the latest stack */
	struct sum trial;
	struct op_evidence whole[OP_SIDES];
};

static void op_drop_books(struct books *books)
{
	free(books->ledgers);
	op_vector_clear(&books->path);
}

/* A microsecond was not sampled on its own, so it says nothing of noise. */
static double sample_weight(const struct op_profile *profile, uint32_t event,
			    uint64_t weight, uint64_t samples)
{
	if (op_is_elapsed(profile))
		return (double)OP_SECOND /
		       profile->events.items[event].key.frequency;
	return (double)weight / (double)samples;
}

static void add_count(struct sum *sum, const struct op_stack_walk *walk)
{
	const struct op_count *count = walk->count;

	sum->samples += count->samples;
	sum->weight += count->weight;
	if (count->samples)
		sum->squares += (double)count->weight *
				sample_weight(walk->profile, count->key.event,
					      count->weight, count->samples);
}

/* A function's total is all that was counted while it was on the path. */
static void leave_until(struct books *books, size_t depth)
{
	while (books->path.count > depth) {
		struct ledger *ledger =
			&books->ledgers[books->path.items[--books->path.count]];
		struct sum *total = &ledger->trial[TOTAL];

		if (--ledger->on_path)
			continue;
		total->samples +=
			books->trial.samples - ledger->at_entry.samples;
		total->weight += books->trial.weight - ledger->at_entry.weight;
		total->squares +=
			books->trial.squares - ledger->at_entry.squares;
	}
}

static struct op_error *follow(struct books *books,
			       const struct op_stack_walk *walk)
{
	const struct op_profile *profile = walk->profile;

	leave_until(books, walk->shared);
	for (size_t i = walk->shared; i < walk->depth; i++) {
		uint32_t pair = op_pair_of(
			&books->comparison->pairing, profile,
			&profile->frames.items[op_walk_frame(walk, i)]);

		OP_TRY(op_vector_push(&books->path, pair));
		if (!books->ledgers[pair].on_path++)
			books->ledgers[pair].at_entry = books->trial;
	}
	add_count(&books->trial, walk);
	uint32_t sampled = op_pair_of(&books->comparison->pairing, profile,
				      op_count_frame(profile, walk->count));

	add_count(&books->ledgers[sampled].trial[SELF], walk);
	return NULL;
}

/* From a weight of @trial to its cost in that one run. */
static double run_scale(const struct op_comparison *comparison,
			const struct op_trial *trial)
{
	return trial->scale * comparison->trial_count[trial->side];
}

/* Losses come in bursts, so a function may have had far more than its share. */
static void close_sum(struct sum *sum, double scale, double lost,
		      struct op_evidence *evidence)
{
	double cost = (double)sum->weight * scale, doubt = cost * lost / 2;

	evidence->samples += sum->samples;
	evidence->costs += cost;
	evidence->squares += cost * cost;
	evidence->sampling += sum->squares * scale * scale;
	evidence->doubt += doubt * doubt;
	*sum = (struct sum){};
}

static void close_trial(struct books *books, const struct op_trial *trial)
{
	double scale = run_scale(books->comparison, trial);

	leave_until(books, 0);
	for (size_t i = 0; i < books->comparison->pairing.pairs.count; i++) {
		struct ledger *ledger = &books->ledgers[i];

		for (int kind = 0; kind < KINDS; kind++)
			close_sum(&ledger->trial[kind], scale, trial->lost,
				  &ledger->evidence[kind][trial->side]);
	}
	close_sum(&books->trial, scale, trial->lost,
		  &books->whole[trial->side]);
}

static uint64_t trial_number(const void *context, const struct op_count *count)
{
	const struct op_comparison *comparison = context;

	return op_count_trial(comparison, count) - comparison->trials.items;
}

static struct op_error *keep_books(struct books *books)
{
	const struct op_comparison *comparison = books->comparison;
	op_auto(stack_walk) struct op_stack_walk walk = {};
	const struct op_trial *open = NULL;

	OP_TRY(op_stack_walk_start(&walk, comparison->profile, trial_number,
				   comparison));
	while (op_stack_walk_next(&walk)) {
		const struct op_trial *trial =
			op_count_trial(comparison, walk.count);

		if (open && open != trial)
			close_trial(books, open);
		open = trial;
		OP_TRY(follow(books, &walk));
	}
	if (open)
		close_trial(books, open);
	return NULL;
}

static double samples_of(const struct op_evidence *sides)
{
	return (double)sides[OP_OLD].samples + (double)sides[OP_NEW].samples;
}

/*
 * Half of the risk is shared equally and half by samples, so that a long tail
 * of tiny functions does not hide a change in a large one. Returns how many
 * tests.
 */
static size_t judge_kind(struct op_comparison *comparison,
			 struct op_judge *judge, const struct ledger *ledgers,
			 enum kind kind)
{
	size_t tests = 0;
	double samples = 0;

	op_for_each (function, &comparison->functions) {
		double own = samples_of(ledgers[function->pair].evidence[kind]);

		tests += own > 0;
		samples += own;
	}
	op_for_each (function, &comparison->functions) {
		const struct op_evidence *sides =
			ledgers[function->pair].evidence[kind];
		double part = 1 / (double)tests + samples_of(sides) / samples;

		*(kind == SELF ? &function->self : &function->total) =
			op_judge_change(judge, sides, risk_of_kind * part / 2);
	}
	return tests;
}

static struct op_error *judge_all(struct op_comparison *comparison,
				  const struct books *books)
{
	op_auto(free) struct op_judge *judge = calloc(1, sizeof(*judge));

	if (!judge)
		return op_error_nomem();
	op_for_each (trial, &comparison->trials) {
		judge->runs[trial->side]++;
		judge->sample_cost[trial->side] +=
			trial->scale *
			sample_weight(comparison->profile, comparison->event,
				      trial->weight, trial->samples);
	}
	OP_TRY(op_vector_reserve(&comparison->functions,
				 comparison->pairing.pairs.count));
	for (size_t i = 0; i < comparison->pairing.pairs.count; i++) {
		struct op_compared function = { .pair = i };

		memcpy(function.evidence, books->ledgers[i].evidence[SELF],
		       sizeof(function.evidence));
		OP_TRY(op_vector_push(&comparison->functions, function));
	}
	comparison->whole = op_judge_change(judge, books->whole, risk_of_whole);
	size_t tests = judge_kind(comparison, judge, books->ledgers, SELF);

	if (comparison->has_stacks)
		tests = judge_kind(comparison, judge, books->ledgers, TOTAL);
	if (comparison->has_gate)
		OP_TRY(op_apply_gate(comparison, judge, risk_of_whole));
	return op_add_comparison_notes(comparison, tests);
}

struct order {
	const struct op_comparison *comparison;
	const struct op_report_options *options;
};

static double size_of(const struct op_change *change)
{
	return fabs(change->cost[OP_NEW] - change->cost[OP_OLD]);
}

/* What changed itself, what changed in its callees, and then the rest. */
static int compare_changes(const struct op_compared *a,
			   const struct op_compared *b)
{
	int own = OP_COMPARE(!a->self.verdict, !b->self.verdict);

	if (own || a->self.verdict)
		return own ?: OP_COMPARE(size_of(&b->self), size_of(&a->self));
	int total = OP_COMPARE(!a->total.verdict, !b->total.verdict);

	if (total || a->total.verdict)
		return total ?:
			       OP_COMPARE(size_of(&b->total),
					  size_of(&a->total));
	return OP_COMPARE(size_of(&b->self), size_of(&a->self));
}

static int compare_by(const struct op_comparison *comparison, uint32_t key,
		      uint32_t left, uint32_t right)
{
	const struct op_pairing *pairing = &comparison->pairing;
	const struct op_pair *a = &pairing->pairs.items[left];
	const struct op_pair *b = &pairing->pairs.items[right];

	if (key == OP_SORT_SAMPLE)
		return compare_changes(&comparison->functions.items[left],
				       &comparison->functions.items[right]);
	op_string first = key == OP_SORT_SYMBOL ? a->symbol : a->image;
	op_string second = key == OP_SORT_SYMBOL ? b->symbol : b->image;

	return first == second ? 0 :
				 strcmp(op_pair_text(pairing, first),
					op_pair_text(pairing, second));
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct order *order = context;
	const struct op_comparison *comparison = order->comparison;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int result = 0;

	op_for_each (key, &order->options->sort)
		result = result ?: compare_by(comparison, *key, a, b);
	for (uint32_t key = 0; key <= OP_SORT_SYMBOL && !result; key++)
		result = compare_by(comparison, key, a, b);
	return order->options->reverse ? -result : result;
}

static bool reaches(const struct op_change *change,
		    const struct op_change *whole, double threshold)
{
	for (int side = 0; side < OP_SIDES; side++)
		if (change->samples[side] &&
		    100 * change->cost[side] >= threshold * whole->cost[side])
			return true;
	return false;
}

static struct op_error *choose_shown(struct op_comparison *comparison,
				     const struct op_report_options *options)
{
	const struct op_change *whole = &comparison->whole;
	struct op_numbers *shown = &comparison->shown;

	op_for_each (function, &comparison->functions)
		if (reaches(&function->self, whole, options->threshold) ||
		    reaches(&function->total, whole, options->threshold) ||
		    function->fails)
			OP_TRY(op_vector_push(shown, function->pair));
	if (shown->count)
		qsort_r(shown->items, shown->count, sizeof(uint32_t),
			compare_functions,
			&(struct order){ comparison, options });
	return NULL;
}

struct op_error *op_comparison_judge(struct op_comparison *comparison,
				     const struct op_report_options *options)
{
	op_auto(books) struct books books = {
		.comparison = comparison,
		.ledgers = calloc(comparison->pairing.pairs.count + 1,
				  sizeof(struct ledger)),
	};

	if (!books.ledgers)
		return op_error_nomem();
	OP_TRY(keep_books(&books));
	OP_TRY(judge_all(comparison, &books));
	return choose_shown(comparison, options);
}

bool op_comparison_fails(const struct op_comparison *comparison)
{
	op_for_each (function, &comparison->functions)
		if (function->fails)
			return true;
	return comparison->whole_fails;
}

void op_comparison_clear(struct op_comparison *comparison)
{
	op_for_each (trial, &comparison->trials)
		free(trial->name);
	op_vector_clear(&comparison->trials);
	op_vector_clear(&comparison->trial_of_run);
	op_pairing_clear(&comparison->pairing);
	op_vector_clear(&comparison->functions);
	op_vector_clear(&comparison->shown);
	op_texts_clear(&comparison->notes);
}
