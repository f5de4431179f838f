/* op_share_diff.h: OProfile's differential profile, which compares shares. */
#ifndef OP_SHARE_DIFF_H
#define OP_SHARE_DIFF_H
#include "libop/query/op_comparison.h"

struct op_share_row {
	struct {
		uint32_t application, pair; /* a family, and its function */
	} key;
	uint32_t rows[OP_SIDES]; /* in each side's report, or OP_NONE */
	uint32_t tallies; /* see op_share_tallies() */
};

/** A zeroed one is empty. */
struct op_share_diff {
	struct op_selection sides[OP_SIDES]; /* parts of another's */
	struct op_report_options options;
	struct op_report reports[OP_SIDES]; /* with matching columns */
	OP_TABLE(struct op_share_row) rows; /* to be shown, in order */
	struct op_tallies tallies;
};

/**
 * Fill the empty @diff, which the caller clears also after a failure, from a
 * @comparison of two trials in @all that is paired but not settled. Fails with
 * OP_ERROR_USAGE if their columns differ; events may if the user @chose_events.
 */
struct op_error *op_share_diff_build(const struct op_comparison *comparison,
				     const struct op_selection *all,
				     const struct op_report_options *options,
				     bool chose_events,
				     struct op_share_diff *diff);
void op_share_diff_clear(struct op_share_diff *diff);

/** One a column. */
static inline struct op_tally *
op_share_tallies(const struct op_share_diff *diff,
		 const struct op_share_row *row, enum op_side side)
{
	return op_tally_set(diff->reports, &diff->tallies,
			    (size_t)row->tallies * OP_SIDES + side);
}

/** The side whose samples and names @row shows. */
static inline enum op_side op_share_side(const struct op_share_row *row)
{
	return row->rows[OP_NEW] == OP_NONE ? OP_OLD : OP_NEW;
}

/** The relative change of a share in percent; INFINITY if it was 0. */
double op_share_change(const struct op_share_diff *diff,
		       const struct op_share_row *row, size_t column);
#endif
