/*
 * op_comparison.h: what each function cost in old and in new runs.
 *
 * All runs lie in one named profile, that of a selection. Its counts are of one
 * event, though perhaps at several rates, and those of the old side come first.
 * The sum of op_count_cost() over any counts of one side is their mean cost.
 */
#ifndef OP_COMPARISON_H
#define OP_COMPARISON_H
#include "libop/query/op_pairing.h"
#include "libop/query/op_report.h"
#include "libop/query/op_stack_filter.h"

/** What one query read: one of a side's repeated runs. */
struct op_trial {
	enum op_side side;
	char *name; /* as the user gave it */
	struct op_period covered;
	int64_t recorded; /* nanoseconds of that */
	size_t hosts; /* of a fleet; otherwise 0 */
	double host_time; /* what they recorded, summed; else as recorded */
	bool incomplete; /* it ended early, goes on, or is damaged */
	uint8_t exit_status; /* the highest of its commands */
	bool has_stacks;
	uint64_t samples, weight; /* before functions were chosen */
	double lost; /* the share of its samples that never arrived */
	double scale; /* from a weight to its part of the side's mean cost */
};

/** What a cost is the cost of. */
enum op_basis {
	OP_PER_RUN,
	OP_PER_SECOND, /* of recorded time */
};

struct op_compared {
	uint32_t pair; /* its position in the pairing */
	struct op_change self;
	struct op_change total; /* with its callees; zeroed without stacks */
	struct op_evidence evidence[OP_SIDES]; /* for self */
	bool fails; /* sets off the gate */
};

/** A zeroed one is empty. */
struct op_comparison {
	const struct op_profile *profile;
	OP_VECTOR(struct op_trial) trials; /* the old first */
	struct op_numbers trial_of_run; /* for each run of the profile */
	uint32_t trial_count[OP_SIDES];
	enum op_basis basis;
	uint32_t event; /* any one of the counts' */
	bool is_time; /* costs are nanoseconds, else events */
	bool has_stacks; /* in every trial; if not, no stack has a caller */

	struct op_pairing pairing;
	struct op_change whole; /* all samples together */
	/* One for each pair, at the pair's position. */
	OP_VECTOR(struct op_compared) functions;
	struct op_numbers shown; /* those that the options choose, in order */
	/* Sentences on how to read it, such as which noise it allows for. */
	struct op_texts notes;
	bool has_gate;
	double fail_above; /* the gate's, in percent */
	bool whole_fails;
};

static inline const struct op_trial *
op_count_trial(const struct op_comparison *comparison,
	       const struct op_count *count)
{
	uint32_t run =
		comparison->profile->tasks.items[count->key.task].key.run;

	return &comparison->trials.items[comparison->trial_of_run.items[run]];
}

static inline double op_count_cost(const struct op_comparison *comparison,
				   const struct op_count *count)
{
	return (double)count->weight * op_count_trial(comparison, count)->scale;
}

/** The function that @frame, on the stack of a count, lies in. */
static inline const struct op_compared *
op_compared_at(const struct op_comparison *comparison,
	       const struct op_frame *frame)
{
	return &comparison->functions.items[op_pair_of(
		&comparison->pairing, comparison->profile, frame)];
}

/** Whether the whole or any function, shown or not, sets off the gate. */
bool op_comparison_fails(const struct op_comparison *comparison);

/**
 * After op_trials.h's steps and naming, pair the functions of @profile, which
 * is that of @comparison, and keep the counts that @filter chooses. A name
 * chooses its function in all builds. Fails with OP_ERROR_MISSING if none is
 * left.
 */
struct op_error *op_comparison_pair(struct op_comparison *comparison,
				    struct op_profile *profile,
				    const struct op_stack_filter *filter,
				    struct op_label_style style);
/** Then find all changes, and show those that @options choose and sort. */
struct op_error *op_comparison_judge(struct op_comparison *comparison,
				     const struct op_report_options *options);

void op_comparison_clear(struct op_comparison *comparison);
#define op_drop_comparison op_comparison_clear
#endif
