/*
 * A function that was renamed or split has its old cost under another name. So
 * the new functions are held, together, against those that are gone.
 */
#include "libop/query/op_gate.h"

#include <math.h>

static bool exceeds(const struct op_comparison *comparison,
		    const struct op_change *change)
{
	return op_change_exceeds(change, comparison->fail_above);
}

static bool fails_as_new(const struct op_compared *function)
{
	return function->fails && !function->self.samples[OP_OLD];
}

/* Many a tiny function is missing from one side by chance alone. */
static bool may_be_succeeded(const struct op_change *self, double least_new)
{
	return !self->samples[OP_NEW] && (self->verdict == OP_LOWER ||
					  self->cost[OP_OLD] >= least_new / 2);
}

static struct op_error *spare_successors(struct op_comparison *comparison,
					 struct op_judge *judge, double risk)
{
	struct op_evidence sides[OP_SIDES] = {};
	double least_new = INFINITY;

	op_for_each (function, &comparison->functions)
		if (fails_as_new(function)) {
			op_evidence_add(&sides[OP_NEW],
					&function->evidence[OP_NEW],
					judge->runs[OP_NEW]);
			least_new =
				fmin(least_new, function->self.cost[OP_NEW]);
		}
	op_for_each (function, &comparison->functions)
		if (may_be_succeeded(&function->self, least_new))
			op_evidence_add(&sides[OP_OLD],
					&function->evidence[OP_OLD],
					judge->runs[OP_OLD]);
	if (!sides[OP_OLD].samples || !sides[OP_NEW].samples)
		return NULL;
	struct op_change together = op_judge_change(judge, sides, risk);

	if (exceeds(comparison, &together))
		return NULL;
	op_for_each (function, &comparison->functions)
		if (fails_as_new(function))
			function->fails = false;
	return op_texts_add(
		&comparison->notes,
		"the new functions pass the gate in the place of those that are gone: together they cost %.2f times as much",
		op_change_ratio(&together));
}

struct op_error *op_apply_gate(struct op_comparison *comparison,
			       struct op_judge *judge, double risk)
{
	comparison->whole_fails = exceeds(comparison, &comparison->whole);
	op_for_each (function, &comparison->functions)
		function->fails = exceeds(comparison, &function->self);
	return spare_successors(comparison, judge, risk);
}
