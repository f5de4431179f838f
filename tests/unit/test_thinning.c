#include "libop/query/op_thinning.h"
#include "tests/unit/unit.h"

/* One sample in each of two stacks, in each of so many seconds. */
static void fill(struct op_profile *profile, int64_t seconds)
{
	profile->resolution = OP_SECOND;
	assert_ok(op_vector_push(
		&profile->runs,
		(struct op_run){ .begin = OP_DAY,
				 .end = OP_DAY + seconds * OP_SECOND }));
	for (uint32_t stack = 0; stack < 2; stack++) {
		assert_ok(op_vector_push(
			&profile->stacks,
			(struct op_stack){ { OP_NONE, stack } }));
		for (int64_t i = 0; i < seconds; i++)
			assert_ok(op_profile_count(
				profile,
				&(struct op_count){
					{ .time = OP_DAY + i * OP_SECOND,
					  .stack = stack },
					1,
					1 }));
	}
}

static void assert_thinned(size_t limit, int64_t seconds_a_step)
{
	op_auto(profile) struct op_profile profile = {};

	fill(&profile, 3600);
	assert_ok(op_thin_out(&profile, (struct op_page_limits){ limit, 2 }));
	ck_assert_int_eq(profile.resolution, seconds_a_step * OP_SECOND);
	ck_assert_uint_eq(profile.counts.count, 2 * 3600 / seconds_a_step);
	op_for_each (count, &profile.counts)
		ck_assert_uint_eq(count->samples, seconds_a_step);
}

TEST(times_get_no_coarser_than_the_limit_needs)
{
	assert_thinned(7200, 1);
	assert_thinned(7199, 10);
	assert_thinned(719, 60);
}

TEST(several_steps_of_time_are_always_left)
{
	assert_thinned(1, 600);
}

TEST(too_many_stacks_are_refused_with_a_cure)
{
	op_auto(profile) struct op_profile profile = {};

	fill(&profile, 1);
	assert_fails(op_thin_out(&profile, (struct op_page_limits){ 10, 1 }),
		     OP_ERROR_USAGE, "time:-1h");
}
