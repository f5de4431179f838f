/*
 * db_model.h: made-up samples, and a sum over them that does not depend on how
 * a profile numbers, orders or groups its rows.
 */
#ifndef DB_MODEL_H
#define DB_MODEL_H
#include "libop/db/op_profile.h"

struct tally {
	uint64_t samples;
	/* Sums of samples, and of weights, times a hash of all about them. */
	uint64_t by_samples, by_weight;
};

/**
 * Add @count samples, drawn from @seed, to @profile. Apart from that, add to
 * @expected what they come to without the dimensions in @merged_away.
 */
void model_fill(struct op_profile *profile, uint64_t seed, int count,
		uint32_t merged_away, struct tally *expected);
/** The samples of model_fill(), but in the four seconds from @time. */
struct model_flush {
	uint64_t seed;
	int count;
	int64_t time;
};

void model_fill_flush(struct op_profile *profile, struct model_flush flush);
/** Add to @expected what is in @period of @flush once it is rolled up so. */
void model_expect(struct model_flush flush, int64_t resolution,
		  uint32_t merged_away, struct op_period period,
		  struct tally *expected);
/** Add what @profile holds to @tally, following every position that it has. */
void model_tally(const struct op_profile *profile, struct tally *tally);
void assert_same_tally(struct tally found, struct tally expected);
#endif
