/* op_quantiles.h: the tails of the distributions that comparisons use. */
#ifndef OP_QUANTILES_H
#define OP_QUANTILES_H

/**
 * The odds x / (1 - x) of the x below which the beta distribution of @a and @b,
 * both positive, has the probability @tail, which is at most 1/2. Odds keep
 * their precision where x would round to 1.
 */
double op_beta_odds(double a, double b, double tail);
/** What a normal variable exceeds in size with the probability @tails. */
double op_normal_quantile(double tails);
/** The same for Student's t with so many degrees of @freedom. */
double op_student_quantile(double tails, double freedom);
#endif
