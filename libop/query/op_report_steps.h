/* op_report_steps.h: the steps of op_report_build() that call reports share. */
#ifndef OP_REPORT_STEPS_H
#define OP_REPORT_STEPS_H
#include "libop/query/op_report.h"
#include "libop/query/op_stack_walk.h"

/** Make @tallies hold at least @sets sets of one a column; new ones are 0. */
struct op_error *op_tallies_extend(const struct op_report *report,
				   struct op_tallies *tallies, size_t sets);

/** Find the columns, and sum the counts into the rows of sampled functions. */
struct op_error *op_report_begin(const struct op_selection *selection,
				 const struct op_report_options *options,
				 struct op_report *report);
/** Add the rows up to the totals of the columns. */
void op_report_sum_columns(struct op_report *report);
/**
 * Set *@ret to the position of the row of @frame on the stack of @count, which
 * is added if it is new. Until the report is ended, that equals its tallies.
 */
struct op_error *op_report_find_row(struct op_report *report,
				    const struct op_count *count,
				    const struct op_frame *frame,
				    uint32_t *ret);
/** Start @walk so that within a group, a frame has one row and one column. */
struct op_error *op_report_start_walk(const struct op_report *report,
				      struct op_stack_walk *walk);
/** Whether @tallies, one a column, reach the threshold in any. */
bool op_report_reaches(const struct op_report *report,
		       const struct op_tally *tallies);
/**
 * Drop the rows that are not @kept, and label and sort the others. *@positions,
 * which the caller frees, says where each went, or is OP_NONE.
 */
struct op_error *op_report_end(struct op_report *report, const bool *kept,
			       uint32_t **positions);

static inline uint32_t op_count_column(const struct op_report *report,
				       const struct op_count *count)
{
	return report->columns.of_count[count - report->profile->counts.items];
}

static inline struct op_tally op_count_tally(const struct op_count *count)
{
	return (struct op_tally){ count->samples, count->weight };
}
#endif
