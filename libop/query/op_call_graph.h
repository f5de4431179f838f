/*
 * op_call_graph.h: who called whom, and in how many samples. A sample counts
 * once for a function and once for an arc, however often recursion repeats
 * them.
 */
#ifndef OP_CALL_GRAPH_H
#define OP_CALL_GRAPH_H
#include "libop/query/op_report.h"
#include "libutil/op_sort.h"

struct op_arc {
	struct {
		uint32_t caller; /* the position of a row */
		uint32_t callee; /* likewise; OP_NONE for the caller's own */
	} key;
	uint32_t tallies; /* see op_arc_tallies() */
};

/** The arcs that end at one row, or start there, by falling weight. */
struct op_arcs {
	const struct op_sort_entry *items; /* item is an arc's position */
	size_t count;
};

/** A zeroed one is empty. */
struct op_call_graph {
	/* Its rows are the listed functions, and their callers and callees. */
	struct op_report report;
	OP_TABLE(struct op_arc) arcs; /* that touch a listed row */
	struct op_tallies arc_tallies, totals;
	bool *listed; /* by a row's tallies */
	OP_VECTOR(struct op_sort_entry) by_caller, by_callee;
};

/**
 * As op_report_build(), at OP_REPORT_SYMBOLS, for a @selection with callers.
 * The symbol filters and the threshold only choose the rows to list.
 */
struct op_error *op_call_graph_build(const struct op_selection *selection,
				     const struct op_report_options *options,
				     struct op_call_graph *graph);
void op_call_graph_clear(struct op_call_graph *graph);

struct op_arcs op_callers(const struct op_call_graph *graph,
			  const struct op_row *row);
/** For a listed @row, one of them stands for its own samples. */
struct op_arcs op_callees(const struct op_call_graph *graph,
			  const struct op_row *row);

static inline const struct op_tally *
op_arc_tallies(const struct op_call_graph *graph, const struct op_arc *arc)
{
	return op_tally_set(&graph->report, &graph->arc_tallies, arc->tallies);
}

/** The samples that have the function of @row anywhere on their stack. */
static inline const struct op_tally *
op_row_totals(const struct op_call_graph *graph, const struct op_row *row)
{
	return op_tally_set(&graph->report, &graph->totals, row->tallies);
}
#endif
