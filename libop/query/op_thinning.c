#include "libop/query/op_thinning.h"

#include "libop/db/op_period.h"

enum {
	FEWEST_STEPS = 4
};

/* Each divides the next, and the resolutions at which a history is stored are
 * among them. */
static const int64_t resolutions[] = {
	OP_SECOND, 10 * OP_SECOND, OP_MINUTE, 10 * OP_MINUTE,
	OP_HOUR,   6 * OP_HOUR,	   OP_DAY,
};

/* The runs cover the counts, and are few. */
static int64_t coarser_resolution(const struct op_profile *profile)
{
	struct op_period span = {};

	op_for_each (run, &profile->runs)
		op_period_extend(&span,
				 (struct op_period){ run->begin, run->end });
	for (size_t i = 0; i < OP_COUNT_OF(resolutions); i++)
		if (resolutions[i] > profile->resolution &&
		    op_period_length(span) / FEWEST_STEPS >= resolutions[i])
			return resolutions[i];
	return 0;
}

struct op_error *op_thin_out(struct op_profile *profile,
			     struct op_page_limits limits)
{
	if (profile->stacks.count > limits.stacks)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"these samples have over %zu distinct calls, which is more than a page can hold",
				limits.stacks),
			"choose fewer with a word like time:-1h or cgroup:GLOB, or give --format=folded");
	while (profile->counts.count > limits.counts) {
		const struct op_profile nothing = {
			.resolution = coarser_resolution(profile)
		};

		if (!nothing.resolution)
			break;
		OP_TRY(op_profile_merge(profile, &nothing, 0));
	}
	return NULL;
}
