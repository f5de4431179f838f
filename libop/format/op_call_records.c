/* The records of call graphs and call trees. */
#include "libop/format/op_fields.h"

static void add_total(struct op_fields *record, const struct op_report *report,
		      size_t column, struct op_tally total)
{
	op_add_number(record, "total_samples", total.samples);
	op_add_number(record, "total_weight", total.weight);
	op_add_percent(record, "total_percent", total,
		       report->columns.list.items[column].total);
}

void op_block_records(const struct op_call_graph *graph,
		      struct op_record_sink *sink)
{
	const struct op_report *report = &graph->report;
	struct op_fields record;

	op_for_each (row, &report->rows)
		for (size_t i = 0; i < report->columns.list.count; i++) {
			struct op_tally total = op_row_totals(graph, row)[i];

			if (!graph->listed[row->tallies] || !total.samples)
				continue;
			op_fill_row(&record, report, row, NULL, i,
				    op_row_tallies(report, row)[i]);
			add_total(&record, report, i, total);
			sink->write(sink, &record);
		}
}

struct end_names {
	const char *application, *image, *symbol, *vma, *file, *line;
};

#define END_NAMES(end)                                             \
	{                                                          \
		end "_application", end "_image", end, end "_vma", \
			end "_file", end "_line"                   \
	}

static void add_end(struct op_fields *record, const struct op_report *report,
		    const struct op_row *row, const struct end_names *names)
{
	const struct op_profile *profile = report->profile;
	const struct op_image_info *images = profile->images.items;

	op_add_text(record, names->symbol, row->symbol);
	op_add_string(record, names->application, profile,
		      images[row->key.application].key.path);
	op_add_string(record, names->image, profile,
		      images[row->key.place.image].key.path);
	op_add_field(record, names->vma,
		     row->key.place.bounded ? OP_FIELD_ADDRESS : OP_FIELD_NULL,
		     op_row_vma(report, row));
	op_add_source(record, names->file, names->line, report, row->tallies);
}

static void fill_arc(struct op_fields *record, const struct op_report *report,
		     const struct op_row *caller, const struct op_row *callee,
		     size_t column, struct op_tally tally)
{
	static const struct end_names ends[] = { END_NAMES("caller"),
						 END_NAMES("callee") };

	op_fill_share(record, report, column, tally);
	add_end(record, report, caller, &ends[0]);
	add_end(record, report, callee, &ends[1]);
}

void op_arc_fields(const struct op_call_graph *graph, struct op_fields *record)
{
	const struct op_row none = {};

	fill_arc(record, &graph->report, &none, &none, 0, (struct op_tally){});
}

void op_arc_records(const struct op_call_graph *graph,
		    struct op_record_sink *sink)
{
	const struct op_report *report = &graph->report;
	const struct op_row *rows = report->rows.items;
	struct op_fields record;

	op_for_each (entry, &graph->by_caller) {
		const struct op_arc *arc = &graph->arcs.items[entry->item];

		for (size_t i = 0; i < report->columns.list.count; i++) {
			struct op_tally tally = op_arc_tallies(graph, arc)[i];

			if (arc->key.callee == OP_NONE || !tally.samples)
				continue;
			fill_arc(&record, report, &rows[arc->key.caller],
				 &rows[arc->key.callee], i, tally);
			sink->write(sink, &record);
		}
	}
}

static void add_branch(struct op_fields *record, size_t position,
		       const struct op_branch *branch)
{
	op_add_number(record, "node", position);
	op_add_id(record, "parent", branch->parent);
	op_add_number(record, "depth", branch->depth);
}

void op_branch_fields(const struct op_call_tree *tree, struct op_fields *record)
{
	op_row_fields(&tree->report, record);
	add_total(record, &tree->report, 0, (struct op_tally){});
	add_branch(record, 0, &(struct op_branch){});
}

void op_branch_records(const struct op_call_tree *tree,
		       struct op_record_sink *sink)
{
	const struct op_report *report = &tree->report;
	struct op_fields record;

	op_for_each (branch, &tree->branches)
		for (size_t i = 0; i < report->columns.list.count; i++) {
			struct op_tally total =
				op_node_totals(tree, branch->node)[i];

			if (!total.samples)
				continue;
			op_fill_row(&record, report,
				    op_node_row(tree, branch->node), NULL, i,
				    op_node_own(tree, branch->node)[i]);
			add_total(&record, report, i, total);
			add_branch(&record, branch - tree->branches.items,
				   branch);
			sink->write(sink, &record);
		}
}
