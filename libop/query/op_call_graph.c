#include "libop/query/op_call_graph.h"

#include "libop/query/op_report_steps.h"

/* A frame on the path. Only the outermost of a row or arc counts for it. */
struct level {
	uint32_t row;
	uint32_t arc; /* from the level above; OP_NONE unless it counts */
	bool counts_for_row;
	struct op_tally before; /* all that was walked when it was entered */
};

/* What a frame last stood for, which saves most nodes both look-ups. */
struct memo {
	uint32_t group, row;
	uint32_t caller, arc;
};

struct summing {
	struct op_call_graph *graph;
	struct op_stack_walk walk;
	OP_VECTOR(struct level) levels;
	struct memo *memos; /* one for each frame */
	struct op_buffer open_rows, open_arcs; /* whether each is on the path */
	struct op_tally walked;
	uint32_t column;
};

static void op_drop_summing(struct summing *summing)
{
	op_stack_walk_clear(&summing->walk);
	op_vector_clear(&summing->levels);
	free(summing->memos);
	op_vector_clear(&summing->open_rows);
	op_vector_clear(&summing->open_arcs);
}

static struct op_error *add_arc(struct op_call_graph *graph, uint32_t caller,
				uint32_t callee, uint32_t *ret)
{
	struct op_arc arc = { { caller, callee }, graph->arcs.count };

	OP_TRY(op_table_intern(&graph->arcs, &arc, ret));
	return op_tallies_extend(&graph->report, &graph->arc_tallies,
				 graph->arcs.count);
}

static struct op_error *cover_rows(struct summing *summing)
{
	struct op_call_graph *graph = summing->graph;

	while (summing->open_rows.count < graph->report.rows.count)
		OP_TRY(op_vector_push(&summing->open_rows, false));
	return op_tallies_extend(&graph->report, &graph->totals,
				 graph->report.rows.count);
}

/* Bring the @memo of @frame up to date for a call from the row @caller. */
static struct op_error *look_up(struct summing *summing, uint32_t frame,
				uint32_t caller, struct memo *memo)
{
	struct op_report *report = &summing->graph->report;

	if (memo->group != summing->walk.group) {
		OP_TRY(op_report_find_row(report, summing->walk.count,
					  &report->profile->frames.items[frame],
					  &memo->row));
		OP_TRY(cover_rows(summing));
		memo->group = summing->walk.group;
	}
	memo->caller = caller;
	memo->arc = OP_NONE;
	if (caller == OP_NONE)
		return NULL;
	OP_TRY(add_arc(summing->graph, caller, memo->row, &memo->arc));
	return memo->arc < summing->open_arcs.count ?
		       NULL :
		       op_vector_push(&summing->open_arcs, false);
}

static struct op_error *enter(struct summing *summing, uint32_t frame)
{
	struct level *level = &summing->levels.items[summing->levels.count];
	uint32_t caller = summing->levels.count ? level[-1].row : OP_NONE;
	struct memo *memo = &summing->memos[frame];

	if (memo->group != summing->walk.group || memo->caller != caller)
		OP_TRY(look_up(summing, frame, caller, memo));
	*level = (struct level){
		.row = memo->row,
		.arc = OP_NONE,
		.counts_for_row = !summing->open_rows.items[memo->row],
		.before = summing->walked,
	};
	summing->open_rows.items[memo->row] = true;
	if (memo->arc != OP_NONE && !summing->open_arcs.items[memo->arc]) {
		summing->open_arcs.items[memo->arc] = true;
		level->arc = memo->arc;
	}
	summing->levels.count++;
	return NULL;
}

static void leave(struct summing *summing)
{
	struct op_call_graph *graph = summing->graph;
	const struct level *level =
		&summing->levels.items[--summing->levels.count];
	struct op_tally below = {
		summing->walked.samples - level->before.samples,
		summing->walked.weight - level->before.weight,
	};

	if (level->counts_for_row) {
		summing->open_rows.items[level->row] = false;
		op_tally_add(op_tally_set(&graph->report, &graph->totals,
					  level->row) +
				     summing->column,
			     below);
	}
	if (level->arc != OP_NONE) {
		summing->open_arcs.items[level->arc] = false;
		op_tally_add(op_tally_set(&graph->report, &graph->arc_tallies,
					  level->arc) +
				     summing->column,
			     below);
	}
}

static struct op_error *sum_stacks(struct op_call_graph *graph)
{
	const struct op_report *report = &graph->report;
	op_auto(summing) struct summing summing = {
		.graph = graph,
		.memos = calloc(report->profile->frames.count + 1,
				sizeof(struct memo)),
	};
	struct op_stack_walk *walk = &summing.walk;

	if (!summing.memos)
		return op_error_nomem();
	OP_TRY(op_report_start_walk(report, walk));
	while (op_stack_walk_next(walk)) {
		while (summing.levels.count > walk->shared)
			leave(&summing);
		summing.column = op_count_column(report, walk->count);
		OP_TRY(op_vector_reserve(&summing.levels,
					 walk->depth - walk->shared));
		for (size_t i = walk->shared; i < walk->depth; i++)
			OP_TRY(enter(&summing, op_walk_frame(walk, i)));
		op_tally_add(&summing.walked, op_count_tally(walk->count));
	}
	while (summing.levels.count)
		leave(&summing);
	return NULL;
}

static struct op_error *choose_rows(struct op_call_graph *graph)
{
	const struct op_report *report = &graph->report;
	const struct op_report_options *options = report->options;
	bool any_chosen = false;

	op_for_each (row, &report->rows) {
		bool chosen;

		OP_TRY(op_place_is_chosen(&report->labels, row->key.place,
					  &options->include_symbols,
					  &options->exclude_symbols, &chosen));
		any_chosen |= chosen;
		graph->listed[row->tallies] =
			chosen &&
			op_report_reaches(report, op_row_tallies(report, row));
	}
	return any_chosen ? NULL : op_no_symbol_matches();
}

/* Drop the arcs between unlisted rows, and mark the rows that are left. */
static void choose_arcs(struct op_call_graph *graph, bool *kept)
{
	size_t count = 0;

	memcpy(kept, graph->listed, graph->report.rows.count * sizeof(bool));
	op_for_each (arc, &graph->arcs)
		if (graph->listed[arc->key.caller] ||
		    graph->listed[arc->key.callee]) {
			kept[arc->key.caller] = kept[arc->key.callee] = true;
			graph->arcs.items[count++] = *arc;
		}
	graph->arcs.count = count;
	op_table_reindex(&graph->arcs);
}

static struct op_error *add_own_samples(struct op_call_graph *graph,
					const struct op_row *row)
{
	const struct op_report *report = &graph->report;
	size_t width = report->columns.list.count;
	struct op_arc own = { { row - report->rows.items, OP_NONE },
			      graph->arc_tallies.count / width };

	OP_TRY(op_tallies_extend(report, &graph->arc_tallies, own.tallies + 1));
	memcpy(op_tally_set(report, &graph->arc_tallies, own.tallies),
	       op_row_tallies(report, row), width * sizeof(struct op_tally));
	return op_vector_push(&graph->arcs, own);
}

static uint64_t caller_of(const struct op_call_graph *graph,
			  const struct op_arc *arc)
{
	(void)graph;
	return arc->key.caller;
}

/* A row's own samples come before callees of equal weight. */
static uint64_t callee_of(const struct op_call_graph *graph,
			  const struct op_arc *arc)
{
	(void)graph;
	return (uint32_t)(arc->key.callee + 1);
}

static uint64_t lightness_of(const struct op_call_graph *graph,
			     const struct op_arc *arc)
{
	return graph->report.columns.list.items->total.weight -
	       op_arc_tallies(graph, arc)->weight;
}

static struct op_error *sort_arcs(const struct op_call_graph *graph,
				  struct op_sort_entry *entries,
				  typeof(caller_of) *key_of)
{
	for (size_t i = 0; i < graph->arcs.count; i++)
		entries[i].key =
			key_of(graph, &graph->arcs.items[entries[i].item]);
	return op_sort(entries, graph->arcs.count);
}

static struct op_error *order_arcs(struct op_call_graph *graph)
{
	size_t count = graph->arcs.count;

	OP_TRY(op_vector_reserve(&graph->by_caller, count + 1));
	OP_TRY(op_vector_reserve(&graph->by_callee, count + 1));
	struct op_sort_entry *entries = graph->by_caller.items;

	graph->by_caller.count = graph->by_callee.count = count;
	for (size_t i = 0; i < count; i++)
		entries[i].item = i;
	OP_TRY(sort_arcs(graph, entries, callee_of));
	OP_TRY(sort_arcs(graph, entries, caller_of));
	OP_TRY(sort_arcs(graph, entries, lightness_of));
	memcpy(graph->by_callee.items, entries, count * sizeof(*entries));
	OP_TRY(sort_arcs(graph, entries, caller_of));
	return sort_arcs(graph, graph->by_callee.items, callee_of);
}

struct op_error *op_call_graph_build(const struct op_selection *selection,
				     const struct op_report_options *options,
				     struct op_call_graph *graph)
{
	struct op_report *report = &graph->report;
	op_auto(free) uint32_t *positions = NULL;

	OP_TRY(op_report_begin(selection, options, report));
	op_report_sum_columns(report);
	OP_TRY(sum_stacks(graph));
	op_auto(free) bool *kept = calloc(report->rows.count + 1, sizeof(bool));

	graph->listed = calloc(report->rows.count + 1, sizeof(bool));
	if (!kept || !graph->listed)
		return op_error_nomem();
	OP_TRY(choose_rows(graph));
	choose_arcs(graph, kept);
	OP_TRY(op_report_end(report, kept, &positions));
	op_for_each (arc, &graph->arcs) {
		arc->key.caller = positions[arc->key.caller];
		arc->key.callee = positions[arc->key.callee];
	}
	op_for_each (row, &report->rows)
		if (graph->listed[row->tallies])
			OP_TRY(add_own_samples(graph, row));
	return order_arcs(graph);
}

static struct op_arcs arcs_with_key(const struct op_sort_entry *entries,
				    size_t count, uint64_t key)
{
	size_t first = key ? op_sorted_after(entries, count, key - 1) : 0;
	size_t end = first;

	while (end < count && entries[end].key == key)
		end++;
	return (struct op_arcs){ entries + first, end - first };
}

struct op_arcs op_callers(const struct op_call_graph *graph,
			  const struct op_row *row)
{
	return arcs_with_key(graph->by_callee.items, graph->by_callee.count,
			     row - graph->report.rows.items + 1);
}

struct op_arcs op_callees(const struct op_call_graph *graph,
			  const struct op_row *row)
{
	return arcs_with_key(graph->by_caller.items, graph->by_caller.count,
			     row - graph->report.rows.items);
}

void op_call_graph_clear(struct op_call_graph *graph)
{
	op_report_clear(&graph->report);
	op_table_clear(&graph->arcs);
	op_vector_clear(&graph->arc_tallies);
	op_vector_clear(&graph->totals);
	free(op_take(&graph->listed));
	op_vector_clear(&graph->by_caller);
	op_vector_clear(&graph->by_callee);
}
