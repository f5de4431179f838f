/* opreport_findings.h: from opreport's options to the document to write. */
#ifndef OPREPORT_FINDINGS_H
#define OPREPORT_FINDINGS_H
#include "libop/query/op_share_diff.h"
#include "pp/opreport_options.h"

/** A document and what it refers to. A zeroed one is empty. */
struct opreport_findings {
	struct op_selection selection;
	struct op_unnamed unnamed;
	struct op_source_lines lines;
	struct op_groups groups;
	struct op_comparison comparison;
	struct op_share_diff diff;
	struct op_document document;
};

/** The caller clears @findings, also after a failure. They refer to @options.
 */
struct op_error *opreport_find(struct opreport_options *options,
			       struct opreport_findings *findings);
/** Once they are written, tell what only the reports of groups found out. */
struct op_error *opreport_conclude(const struct opreport_options *options,
				   struct opreport_findings *findings);
void opreport_findings_clear(struct opreport_findings *findings);
#define op_drop_findings opreport_findings_clear
#endif
