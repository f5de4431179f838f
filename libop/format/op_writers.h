/*
 * op_writers.h: one writer for each output format. They write to a stream
 * whose errors the caller checks.
 */
#ifndef OP_WRITERS_H
#define OP_WRITERS_H
#include "libop/query/op_naming.h"
#include "libop/query/op_report.h"

struct op_text_layout {
	bool no_header, show_address, accumulated;
};

/** OProfile's tables. The columns of @report have at most one axis. */
struct op_error *op_write_text(FILE *out, const struct op_report *report,
			       struct op_text_layout layout);
/** The accounting of the selection, and each of @unnamed. */
void op_write_text_stats(FILE *out, const struct op_selection *selection,
			 const struct op_unnamed *unnamed);

/** One object with the accounting, and with @report if it is not NULL. */
void op_write_json(FILE *out, const struct op_selection *selection,
		   const struct op_unnamed *unnamed,
		   const struct op_report *report);

void op_write_csv(FILE *out, const struct op_report *report, bool no_header);
/** One line of accounting for each event. */
void op_write_csv_stats(FILE *out, const struct op_selection *selection,
			bool no_header);
#endif
