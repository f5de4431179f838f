/*
 * The logarithm of each tail here is concave in the variable that is solved
 * for, so Newton's method converges from any start.
 */
#include "libop/query/op_quantiles.h"

#include <math.h>

enum {
	MAX_STEPS = 100,
	MAX_TERMS = 100000, /* about the root of a count is needed at worst */
};

static const double precision = 1e-10;

static double nonzero(double value)
{
	return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The continued fraction of the incomplete beta function, by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
	double above = 1, below = 0, value = 1;

	for (int term = 1; term < MAX_TERMS; term++) {
		double m = floor(term / 2.0);
		double factor = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
		double part = factor * x / ((a + term - 1) * (a + term));

		below = 1 / nonzero(1 + part * below);
		above = nonzero(1 + part / above);
		value *= above * below;
		if (term % 2 && fabs(above * below - 1) < precision / 1000)
			break;
	}
	return 1 / value;
}

/* The logarithm of the probability that has @log_odds. */
static double log_probability(double log_odds)
{
	return fmin(log_odds, 0) - log1p(exp(-fabs(log_odds)));
}

static double log_beta_tail(double a, double b, double log_odds,
			    double log_density)
{
	double x = exp(log_probability(log_odds));

	if (x < (a + 1) / (a + b + 2))
		return log_density + log(beta_fraction(a, b, x) / a);
	x = exp(log_probability(-log_odds));
	return log1p(-exp(log_density) * beta_fraction(b, a, x) / b);
}

double op_beta_odds(double a, double b, double tail)
{
	int sign;
	double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) -
			  lgamma_r(a + b, &sign);
	double spread = sqrt(1 / a + 1 / b), target = log(tail);
	double at = log(a / b) - spread * sqrt(-2 * target);

	for (int i = 0; i < MAX_STEPS; i++) {
		double density = a * log_probability(at) +
				 b * log_probability(-at) - log_beta;
		double reached = log_beta_tail(a, b, at, density);
		double step = (target - reached) * exp(reached - density);

		at += step;
		/* The error that is left is about the square of the step. */
		if (fabs(step) < sqrt(precision) * fmin(spread, 1))
			break;
	}
	return exp(at);
}

double op_normal_quantile(double tails)
{
	double target = log(tails), at = sqrt(-target);

	for (int i = 0; i < MAX_STEPS; i++) {
		double reached = erfc(at);
		double step = (log(reached) - target) * reached * exp(at * at) /
			      M_2_SQRTPI;

		at += step;
		if (fabs(step) < precision)
			break;
	}
	return at * M_SQRT2;
}

double op_student_quantile(double tails, double freedom)
{
	return sqrt(freedom / op_beta_odds(freedom / 2, 0.5, tails));
}
