/* Call graphs in OProfile's layout, and call trees. */
#include "libop/format/op_text_table.h"

enum {
	INDENT = 2
};

static void write_rule(const struct op_text_table *table)
{
	fputs_unlocked("----------------------------------------"
		       "---------------------------------------\n",
		       table->line.out);
}

static void start_side(struct op_text_table *table,
		       const struct op_call_graph *graph, struct op_arcs arcs)
{
	memset(table->nested_totals, 0,
	       table->columns * sizeof(struct op_tally));
	for (size_t i = 0; i < arcs.count; i++) {
		const struct op_tally *tallies = op_arc_tallies(
			graph, &graph->arcs.items[arcs.items[i].item]);

		for (size_t column = 0; column < table->columns; column++)
			op_tally_add(&table->nested_totals[column],
				     tallies[column]);
	}
	op_start_nested(table);
}

static bool reaches_threshold(const struct op_text_table *table,
			      const struct op_tally *tallies)
{
	for (size_t i = 0; i < table->columns; i++)
		if (op_percent(tallies[i], table->nested_totals[i]) >=
		    table->report->options->threshold)
			return true;
	return false;
}

/* @other is the position of the row at the far end of @arc, or OP_NONE. */
static void write_arc(struct op_text_table *table,
		      const struct op_call_graph *graph,
		      const struct op_arc *arc, uint32_t other)
{
	const struct op_tally *tallies = op_arc_tallies(graph, arc);
	bool own = other == OP_NONE;
	const struct op_row *row =
		&graph->report.rows.items[own ? arc->key.caller : other];

	if (!own && !reaches_threshold(table, tallies))
		return;
	table->line.padding = INDENT;
	op_put_vma(table, op_row_vma(&graph->report, row));
	op_put_nested_counts(table, tallies);
	op_put_names(table, row, 0);
	if (own)
		op_line_cell(&table->line, "[self]", 0);
	op_line_end(&table->line);
}

static void write_block(struct op_text_table *table,
			const struct op_call_graph *graph,
			const struct op_row *row)
{
	struct op_arcs callers = op_callers(graph, row);
	struct op_arcs callees = op_callees(graph, row);
	const struct op_arc *arc;

	start_side(table, graph, callers);
	for (size_t i = callers.count; i--;) {
		arc = &graph->arcs.items[callers.items[i].item];
		write_arc(table, graph, arc, arc->key.caller);
	}
	op_put_vma(table, op_row_vma(&graph->report, row));
	op_put_row_counts(table, row);
	op_put_names(table, row, 0);
	op_line_end(&table->line);
	start_side(table, graph, callees);
	for (size_t i = 0; i < callees.count; i++) {
		arc = &graph->arcs.items[callees.items[i].item];
		write_arc(table, graph, arc, arc->key.callee);
	}
	write_rule(table);
}

struct op_error *op_write_call_graph(FILE *out,
				     const struct op_call_graph *graph,
				     struct op_text_layout layout)
{
	op_auto(text_table) struct op_text_table table = {};

	OP_TRY(op_text_table_start(&table, out, &graph->report, layout));
	OP_TRY(op_text_table_keep_names(&table));
	if (!layout.no_header)
		op_put_titles(&table);
	write_rule(&table);
	op_for_each (row, &graph->report.rows)
		if (graph->listed[row->tallies])
			write_block(&table, graph, row);
	return NULL;
}

static void write_tree_titles(struct op_text_table *table)
{
	for (size_t i = 0; i < table->columns; i++) {
		op_line_cell(&table->line, "total", table->samples_width);
		op_line_cell(&table->line, "%", OP_PERCENT_WIDTH);
		op_line_cell(&table->line, "self", table->samples_width);
		op_line_cell(&table->line, "%", OP_PERCENT_WIDTH);
	}
	op_put_name_titles(table);
}

static void write_share(struct op_text_table *table, struct op_tally part,
			struct op_tally whole)
{
	struct op_line *line = &table->line;
	char text[OP_NUMBER_SIZE];

	op_line_number(line, op_decimal_text(part.samples, text),
		       table->samples_width);
	op_line_number(line, op_percent_text(op_percent(part, whole), text),
		       OP_PERCENT_WIDTH);
}

struct op_error *op_write_call_tree(FILE *out, const struct op_call_tree *tree,
				    struct op_text_layout layout)
{
	op_auto(text_table) struct op_text_table table = {};

	OP_TRY(op_text_table_start(&table, out, &tree->report, layout));
	op_text_table_align(&table);
	OP_TRY(op_text_table_keep_names(&table));
	if (!layout.no_header)
		write_tree_titles(&table);
	op_for_each (branch, &tree->branches) {
		for (size_t i = 0; i < table.columns; i++) {
			write_share(&table,
				    op_node_totals(tree, branch->node)[i],
				    table.totals[i]);
			write_share(&table, op_node_own(tree, branch->node)[i],
				    table.totals[i]);
		}
		op_put_names(&table, op_node_row(tree, branch->node),
			     INDENT * (size_t)branch->depth);
		op_line_end(&table.line);
	}
	return NULL;
}
