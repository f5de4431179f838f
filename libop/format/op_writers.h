/*
 * op_writers.h: the layouts of the text format. They write to a stream whose
 * errors the caller checks.
 */
#ifndef OP_WRITERS_H
#define OP_WRITERS_H
#include "libop/query/op_naming.h"
#include "libop/query/op_view.h"

struct op_text_layout {
	bool no_header, show_address, accumulated;
	bool titles_only; /* the CPU and the events are already named */
};

/** OProfile's tables. The columns of @report have at most one axis. */
struct op_error *op_write_text(FILE *out, const struct op_report *report,
			       struct op_text_layout layout);
struct op_error *op_write_call_graph(FILE *out,
				     const struct op_call_graph *graph,
				     struct op_text_layout layout);
struct op_error *op_write_call_tree(FILE *out, const struct op_call_tree *tree,
				    struct op_text_layout layout);
/** The accounting of the selection, and each of @unnamed. */
void op_write_text_stats(FILE *out, const struct op_selection *selection,
			 const struct op_unnamed *unnamed);

/** A row for each group; and the line above the report of one. */
void op_write_groups(FILE *out, const struct op_groups *groups,
		     struct op_text_layout layout);
void op_write_group_heading(FILE *out, const struct op_groups *groups,
			    const struct op_group *group);
#endif
