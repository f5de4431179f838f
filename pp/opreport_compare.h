/* opreport_compare.h: reading the runs of a comparison, and its gate. */
#ifndef OPREPORT_COMPARE_H
#define OPREPORT_COMPARE_H
#include "pp/opreport_findings.h"

/** The exit status if --fail-above is exceeded. Errors have 1. */
#define OPREPORT_EXIT_REGRESSION 2

/** Read every run, each by its own query, into the selection of @findings. */
struct op_error *opreport_read_runs(const struct opreport_options *options,
				    struct opreport_findings *findings);
/** Once that has its names, make the comparison or OProfile's diff. */
struct op_error *opreport_compare(const struct opreport_options *options,
				  struct opreport_findings *findings);
/** Say on stderr what set off the gate, if anything did. */
struct op_error *opreport_tell_gate(const struct op_comparison *comparison);
#endif
