/* The statistics of comparisons: known values, and simulated runs. */
#include <math.h>

#include "libop/query/op_quantiles.h"
#include "libop/query/op_trials.h"
#include "tests/unit/unit.h"

#define assert_near(value, expected) \
	ck_assert_double_eq_tol((value) / (expected), 1, 2e-6)

/* All expected values in this file that are not plain arithmetic: SciPy 1.10.
 */
TEST(beta_quantiles_are_those_of_scipy)
{
	static const double cases[][4] = {
		{ 1, 1, 0.025, 0.0256410256 },
		{ 0.05, 3.5, 0.01, 1.92351219e-41 },
		{ 5, 11, 0.025, 0.134096865 },
		{ 0.5, 0.5, 1e-06, 2.4674011e-12 },
		{ 3, 100001, 1e-07, 8.45199512e-08 },
		{ 100000, 4, 1e-07, 4168.62079 },
		{ 11000, 10001, 2.5e-05, 1.0399771 },
		{ 1e9, 2e9, 0.0001, 0.499927986 },
		{ 17.3, 1, 0.4, 18.3848839 },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++)
		assert_near(op_beta_odds(cases[i][0], cases[i][1], cases[i][2]),
			    cases[i][3]);
}

TEST(student_and_normal_quantiles_are_those_of_scipy)
{
	assert_near(op_student_quantile(0.05, 1), 12.7062047);
	assert_near(op_student_quantile(0.05, 4), 2.77644511);
	assert_near(op_student_quantile(1e-4, 2), 99.9924998);
	assert_near(op_student_quantile(1e-7, 8), 17.8359966);
	assert_near(op_student_quantile(0.01, 198), 2.60088728);
	assert_near(op_normal_quantile(0.05), 1.95996398);
	assert_near(op_normal_quantile(1e-4), 3.89059189);
	assert_near(op_normal_quantile(1e-12), 7.13050685);
}

/* Each side's runs end with a negative number of samples. */
static struct op_change judge_runs(const double *old, const double *new,
				   double new_period)
{
	static struct op_judge judge;
	struct op_evidence sides[OP_SIDES] = {};

	judge = (struct op_judge){ .sample_cost = { 1, new_period } };
	for (int side = 0; side < OP_SIDES; side++)
		for (const double *run = side ? new : old; *run >= 0; run++) {
			double cost = *run * judge.sample_cost[side];

			judge.runs[side]++;
			sides[side].costs += cost;
			sides[side].squares += cost * cost;
			sides[side].sampling += cost * judge.sample_cost[side];
		}
	return op_judge_change(&judge, sides, 0.05);
}

#define RUNS(...) ((const double[]){ __VA_ARGS__, -1 })

TEST(one_pair_gets_the_exact_binomial_interval)
{
	struct op_change change = judge_runs(RUNS(10), RUNS(30), 1);

	assert_near(change.low, 1.42740847);
	assert_near(change.high, 6.87930177);
	change = judge_runs(RUNS(10000), RUNS(11000), 4);
	assert_near(change.low, 4 * 1.07051325);
	assert_near(change.high, 4 * 1.13030882);
	change = judge_runs(RUNS(0), RUNS(12), 1);
	assert_near(change.low, 2.77859733);
	ck_assert(isinf(change.high) && change.verdict == OP_HIGHER);
	change = judge_runs(RUNS(3), RUNS(0), 1);
	assert_near(change.high, 2.41995189);
	ck_assert(!change.low && change.verdict == OP_WITHIN_NOISE);
}

TEST(runs_that_agree_too_well_keep_the_sampling_noise)
{
	struct op_change change = judge_runs(RUNS(5, 5), RUNS(10, 10, 10), 1);

	assert_near(change.low, 1.42740847 * 2 / 3);
	assert_near(change.high, 6.87930177 * 2 / 3);
}

/* Equal means with a deviation of 1%: the half width is t * sqrt(2 / 3) %. */
TEST(runs_that_differ_get_students_interval)
{
	const double *runs = RUNS(0.99e6, 1e6, 1.01e6);

	ck_assert_double_eq_tol(log(judge_runs(runs, runs, 1).high),
				2.77644511 * sqrt(2.0 / 3) / 100, 1e-4);
}

TEST(one_odd_run_is_no_change)
{
	ck_assert(!judge_runs(RUNS(0, 0, 0), RUNS(0, 0, 5000), 1).verdict);
	ck_assert(!judge_runs(RUNS(0, 0, 0, 0, 0, 0, 0, 1),
			      RUNS(0, 0, 0, 0, 0, 0, 0, 5000), 1)
			   .verdict);
	ck_assert(judge_runs(RUNS(0, 0, 0), RUNS(490, 500, 510), 1).verdict);
}

enum {
	FUNCTIONS = 200,
	WATCHED = 3, /* has 10,000 samples; function i has 40,000 / (i + 1) */
	PERIOD = 250000,
};

struct scene {
	const char *name;
	uint32_t runs[OP_SIDES];
	double noise; /* the machine's: once for a run, once for each function
		       */
	double samples, new_period; /* relative to the usual */
};

static double uniform(uint64_t *seed)
{
	return ((double)(unit_random(seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

static uint64_t poisson(uint64_t *seed, double mean)
{
	if (mean > 100)
		return llround(mean + sqrt(mean) * normal(seed));
	double left = uniform(seed), chance = exp(-mean);
	uint64_t count = 0;

	while ((left -= chance) > 0 && chance > 0)
		chance *= mean / (double)++count;
	return count;
}

static void add_function(struct op_profile *profile, uint32_t number,
			 uint64_t samples, uint64_t period)
{
	struct op_function function = { { .start = number, .size = 1 } };
	char name[16];

	snprintf(name, sizeof(name), "f%u", number);
	assert_ok(
		op_strings_intern(&profile->strings, name, &function.key.name));
	assert_ok(op_vector_push(&profile->functions, function));
	assert_ok(op_vector_push(&profile->frames,
				 (struct op_frame){ { 0, number, number } }));
	assert_ok(op_vector_push(&profile->stacks,
				 (struct op_stack){ { OP_NONE, number } }));
	if (samples)
		assert_ok(
			op_vector_push(&profile->counts,
				       (struct op_count){ { .stack = number },
							  samples,
							  samples * period }));
}

static void simulate_run(const struct scene *scene, double period,
			 double slowdown, uint64_t *seed,
			 struct op_profile *profile)
{
	double speed = exp(scene->noise * normal(seed));

	assert_ok(op_vector_push(&profile->runs, (struct op_run){}));
	assert_ok(op_vector_push(&profile->events, (struct op_event_info){}));
	assert_ok(op_vector_push(&profile->images, (struct op_image_info){}));
	assert_ok(op_vector_push(&profile->tasks, (struct op_task){}));
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		double mean = scene->samples * 40000 / (i + 1) * speed *
			      exp(scene->noise * normal(seed)) *
			      (i == WATCHED ? slowdown : 1);

		add_function(profile, i, poisson(seed, mean / period),
			     llround(period * PERIOD));
	}
}

struct outcome {
	unsigned fired, marked, caught, missed_truth;
};

static void simulate(const struct scene *scene, double slowdown, uint64_t *seed,
		     struct outcome *outcome)
{
	op_auto(selection) struct op_selection all = {};
	op_auto(comparison) struct op_comparison comparison = {
		.has_gate = true, .fail_above = 5
	};
	const struct op_report_options options = {};

	for (int side = 0; side < OP_SIDES; side++)
		for (uint32_t i = 0; i < scene->runs[side]; i++) {
			op_auto(selection) struct op_selection one = {};

			simulate_run(scene, side ? scene->new_period : 1,
				     side ? slowdown : 1, seed, &one.profile);
			assert_ok(op_trials_add(
				&comparison, &all,
				(struct op_trial){ .side = side,
						   .name = "run" },
				&one));
		}
	assert_ok(op_trials_settle(&comparison, &all, false));
	assert_ok(op_comparison_pair(&comparison, &all.profile,
				     &(struct op_stack_filter){},
				     options.style));
	assert_ok(op_comparison_judge(&comparison, &options));
	const struct op_compared *watched =
		op_compared_at(&comparison, &all.profile.frames.items[WATCHED]);

	outcome->fired += op_comparison_fails(&comparison);
	outcome->marked += comparison.whole.verdict ||
			   comparison.functions.items[comparison.shown.items[0]]
				   .self.verdict;
	outcome->caught += watched->fails;
	outcome->missed_truth +=
		slowdown < watched->self.low || slowdown > watched->self.high;
}

/* OPSCOPE_SIMULATIONS=N makes N comparisons in place of 100, and prints rates.
 */
static void check_scene(struct scene scene, double slowdown)
{
	const char *asked = getenv("OPSCOPE_SIMULATIONS");
	unsigned count = asked ? strtoul(asked, NULL, 10) : 100;
	struct outcome same = {}, slower = {};
	double percent = 100.0 / count;
	uint64_t seed = 1;

	for (unsigned i = 0; i < count; i++) {
		simulate(&scene, 1, &seed, &same);
		simulate(&scene, slowdown, &seed, &slower);
	}
	if (asked)
		printf("%s: gate %.1f%%, marked %.1f%%; %gx caught %.1f%%\n",
		       scene.name, same.fired * percent, same.marked * percent,
		       slowdown, slower.caught * percent);
	ck_assert_double_le(same.fired * percent, 5);
	ck_assert_double_le(slower.missed_truth * percent, 5);
	/* On a noisy machine, Student's t predicts about 95% and 90%. */
	ck_assert_double_ge(slower.caught * percent, scene.noise ? 78 : 95);
}

TEST(one_pair_raises_few_alarms_and_catches_a_tenth)
{
	check_scene((struct scene){ "1 and 1", { 1, 1 }, 0, 1, 1 }, 1.1);
}

TEST(different_rates_raise_few_alarms)
{
	check_scene((struct scene){ "1 and 1, rates", { 1, 1 }, 0, 1, 0.25 },
		    1.1);
}

TEST(tiny_counts_raise_few_alarms)
{
	check_scene((struct scene){ "1 and 1, tiny", { 1, 1 }, 0, 0.01, 3 }, 3);
}

TEST(repeated_runs_raise_few_alarms_and_catch_a_tenth)
{
	check_scene((struct scene){ "5 and 5", { 5, 5 }, 0, 1, 1 }, 1.1);
}

TEST(repeated_runs_cover_a_noisy_machine)
{
	check_scene((struct scene){ "5 and 5, noisy", { 5, 5 }, 0.03, 1, 1 },
		    1.3);
}

TEST(one_new_run_takes_the_noise_of_the_old)
{
	check_scene((struct scene){ "7 and 1, noisy", { 7, 1 }, 0.03, 1, 1 },
		    1.6);
}
