/*
 * op_writers.h: one writer for each output format. They write to a stream
 * whose errors the caller checks.
 */
#ifndef OP_WRITERS_H
#define OP_WRITERS_H
#include "libop/query/op_call_graph.h"
#include "libop/query/op_call_tree.h"
#include "libop/query/op_folded.h"
#include "libop/query/op_naming.h"

/** A report, and the graph or the tree that it is part of, if any. */
struct op_view {
	const struct op_report *report;
	const struct op_call_graph *graph;
	const struct op_call_tree *tree;
};

struct op_text_layout {
	bool no_header, show_address, accumulated;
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

/** One object with the accounting, and with @view if it has a report. */
void op_write_json(FILE *out, const struct op_selection *selection,
		   const struct op_unnamed *unnamed,
		   const struct op_view *view);

/** The arcs of a graph, the branches of a tree, or else the rows. */
void op_write_csv(FILE *out, const struct op_view *view, bool no_header);
/** One line of accounting for each event. */
void op_write_csv_stats(FILE *out, const struct op_selection *selection,
			bool no_header);

/** What XML says about how it was made. Each text but the title may be NULL. */
struct op_xml_header {
	char *title, *session, *image_path;
	const char *include_symbols, *exclude_symbols, *merge;
	bool exclude_dependent;
	struct op_texts remarks; /* for people; parsers skip them */
};

/** @view is of functions, has long file names, and is no tree. */
struct op_error *op_write_xml(FILE *out, const struct op_view *view,
			      const struct op_xml_header *header);

/** A line for each stack with at least @threshold percent of the samples. */
struct op_error *op_write_folded(FILE *out, const struct op_folded *folded,
				 double threshold);
#endif
