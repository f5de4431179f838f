/*
 * Each side's mean cost is taken for a Poisson count of equal units. The unit
 * is variance / cost: one sample's cost where sampling is the only noise, and
 * more where there is other noise. The ratio of two such counts has an exact
 * interval, which holds for small counts and for none.
 */
#include "libop/query/op_change.h"

#include <math.h>

#include "libop/query/op_quantiles.h"

static double deviation(const struct op_evidence *evidence, uint32_t runs)
{
	return sqrt(
		fmax(0, evidence->squares - pow(evidence->costs, 2) / runs));
}

void op_evidence_add(struct op_evidence *sum, const struct op_evidence *part,
		     uint32_t runs)
{
	double spread = deviation(sum, runs) + deviation(part, runs);

	sum->samples += part->samples;
	sum->costs += part->costs;
	sum->squares = pow(sum->costs, 2) / runs + pow(spread, 2);
	sum->sampling += part->sampling;
	sum->doubt = pow(sqrt(sum->doubt) + sqrt(part->doubt), 2);
}

static double beta_odds(struct op_judge *judge, double a, double b, double tail)
{
	struct op_remembered asked = { { (float)a, (float)b, (float)tail }, 0 };
	struct op_remembered *known =
		&judge->remembered[op_hash_key(&asked.key, sizeof(asked.key)) %
				   OP_COUNT_OF(judge->remembered)];

	if (!asked.key.a)
		return 0;
	if (known->key.a != asked.key.a || known->key.b != asked.key.b ||
	    known->key.tail != asked.key.tail) {
		*known = asked;
		known->odds =
			op_beta_odds(asked.key.a, asked.key.b, asked.key.tail);
	}
	return known->odds;
}

/*
 * A few samples say little of how heavy a function's samples can be, so each
 * side also takes the weights that both have seen, relative to its own rate.
 */
static void find_sampling_units(const struct op_judge *judge,
				const struct op_evidence *sides, double *units)
{
	double heaviness = 0;

	for (int i = 0; i < OP_SIDES; i++)
		heaviness += sides[i].sampling / judge->sample_cost[i];
	heaviness /= sides[OP_OLD].costs + sides[OP_NEW].costs;
	for (int i = 0; i < OP_SIDES; i++)
		units[i] = fmax(heaviness * judge->sample_cost[i],
				sides[i].costs ?
					sides[i].sampling / sides[i].costs :
					judge->sample_cost[i]);
}

/* Student's t makes up for a spread that few runs have understated. */
static double allowance(double freedom, double risk)
{
	return pow(op_student_quantile(risk, freedom) /
			   op_normal_quantile(risk),
		   2);
}

/*
 * Raise @units to the spread between runs: each side's own, or that of both if
 * it is larger. That serves a side with one run or no cost too.
 */
static void allow_for_spread(const struct op_judge *judge,
			     const struct op_evidence *sides, double risk,
			     double *units)
{
	double means[OP_SIDES], own[OP_SIDES] = {};
	double freedom = 0, deviations = 0, costs = 0, sampling = 0;

	for (int i = 0; i < OP_SIDES; i++) {
		double spare = judge->runs[i] - 1;

		means[i] = sides[i].costs / judge->runs[i];
		if (spare && means[i])
			own[i] =
				(sides[i].squares / means[i] - sides[i].costs) /
				spare;
		freedom += spare;
		costs += spare * means[i];
		deviations += spare * means[i] * own[i];
		sampling += spare * means[i] * units[i];
	}
	if (deviations <= 0)
		return;
	double factor = allowance(freedom, risk);

	for (int i = 0; i < OP_SIDES; i++) {
		/* A machine's noise grows with the cost that it disturbs. */
		double growth = fmax(1, means[i] * freedom / costs);
		double both = deviations / costs * growth +
			      fmax(0, units[i] - sampling / costs);

		units[i] = fmax(units[i], factor * fmax(own[i], both));
	}
}

struct op_change op_judge_change(struct op_judge *judge,
				 const struct op_evidence sides[OP_SIDES],
				 double risk)
{
	struct op_change change = { .high = INFINITY };
	double units[OP_SIDES], counts[OP_SIDES];

	for (int i = 0; i < OP_SIDES; i++) {
		change.samples[i] = sides[i].samples;
		change.cost[i] = sides[i].costs / judge->runs[i];
	}
	if (!change.cost[OP_OLD] && !change.cost[OP_NEW])
		return change;
	find_sampling_units(judge, sides, units);
	allow_for_spread(judge, sides, risk, units);
	for (int i = 0; i < OP_SIDES; i++) {
		if (sides[i].costs)
			units[i] += sides[i].doubt / sides[i].costs;
		units[i] /= judge->runs[i];
		counts[i] = change.cost[i] / units[i];
	}
	double scale = units[OP_NEW] / units[OP_OLD];

	change.low = scale * beta_odds(judge, counts[OP_NEW],
				       counts[OP_OLD] + 1, risk / 2);
	change.high = scale / beta_odds(judge, counts[OP_OLD],
					counts[OP_NEW] + 1, risk / 2);
	change.verdict = change.low > 1	 ? OP_HIGHER :
			 change.high < 1 ? OP_LOWER :
					   OP_WITHIN_NOISE;
	return change;
}
