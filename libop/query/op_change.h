/*
 * op_change.h: how a cost changed between two sets of runs, and whether noise
 * explains that. doc/comparing.md gives the method.
 */
#ifndef OP_CHANGE_H
#define OP_CHANGE_H
#include "libutil/op_table.h"

enum op_side {
	OP_OLD,
	OP_NEW,
	OP_SIDES
};

enum op_verdict {
	OP_WITHIN_NOISE,
	OP_HIGHER,
	OP_LOWER
};

struct op_change {
	uint64_t samples[OP_SIDES]; /* as taken, in all runs */
	double cost[OP_SIDES]; /* the mean of the runs */
	/**
	 * The confidence interval of new / old cost, from 0 to INFINITY. It
	 * leaves out 1 unless the verdict is OP_WITHIN_NOISE.
	 */
	double low, high;
	enum op_verdict verdict;
};

/** New / old cost: INFINITY for what is new, and 1 if both are 0. */
static inline double op_change_ratio(const struct op_change *change)
{
	return change->cost[OP_NEW] == change->cost[OP_OLD] ?
		       1 :
		       change->cost[OP_NEW] / change->cost[OP_OLD];
}

/** "higher", "lower" or "noise". */
static inline const char *op_verdict_name(enum op_verdict verdict)
{
	return verdict == OP_HIGHER ? "higher" :
	       verdict == OP_LOWER  ? "lower" :
				      "noise";
}

/** Whether it is higher, and by more than @percent of the old cost. */
static inline bool op_change_exceeds(const struct op_change *change,
				     double percent)
{
	return change->verdict == OP_HIGHER &&
	       op_change_ratio(change) > 1 + percent / 100;
}

/** Sums over the runs of one side. A zeroed one has no cost in any run. */
struct op_evidence {
	uint64_t samples;
	double costs, squares; /* of each run's cost */
	double sampling; /* the variance of each run's cost from sampling */
	double doubt; /* and from making up for lost samples */
};

/** Add @part to @sum. Their spreads are taken to go together, at worst. */
void op_evidence_add(struct op_evidence *sum, const struct op_evidence *part,
		     uint32_t runs);

/** What all tests of a comparison share. Zero it, and set the first two. */
struct op_judge {
	uint32_t runs[OP_SIDES];
	double sample_cost[OP_SIDES]; /* the mean cost of a sample to its run */
	/* Most functions have few samples, so their tests are alike. */
	struct op_remembered {
		struct {
			float a, b, tail;
		} key;
		double odds;
	} remembered[1024];
};

/** The change that @sides show, with the chance @risk of a wrong interval. */
struct op_change op_judge_change(struct op_judge *judge,
				 const struct op_evidence sides[OP_SIDES],
				 double risk);
#endif
