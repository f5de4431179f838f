/* op_coverage_notes.h: a selection's coverage, in words. */
#ifndef OP_COVERAGE_NOTES_H
#define OP_COVERAGE_NOTES_H
#include "libop/query/op_coverage.h"

/**
 * Add a line for each thing that a report must say: "Time: ...", "Note: ..."
 * and "Gap: ...". Unless it is timed, those are only what went wrong.
 */
struct op_error *op_coverage_notes(const struct op_coverage *coverage,
				   struct op_texts *lines);
/** Pass those lines on. */
struct op_error *op_coverage_notify(const struct op_coverage *coverage,
				    const struct op_notifier *notifier);
/** Why the time that was asked for has no samples, and which time has. */
OP_FAILS struct op_error *
op_coverage_explain_empty(const struct op_coverage *coverage);
/** Why no sample could be chosen, if all were rolled up; otherwise NULL. */
struct op_error *op_coverage_explain_rolled(const struct op_coverage *coverage,
					    uint64_t samples);

/** One word for scripts, and a clause for people. */
const char *op_absence_name(enum op_absence cause);
const char *op_absence_text(enum op_absence cause);
/** Like "cpu, tid", for @dimensions of enum op_dimension. */
struct op_short_text op_dimensions_text(uint32_t dimensions);
#endif
