/* The text format: which layout a document gets, and what stands above it. */
#include "libop/format/op_cells.h"
#include "libop/format/op_comparison_writers.h"
#include "libop/query/op_coverage_notes.h"

static struct op_error *write_notes(FILE *out,
				    const struct op_coverage *coverage)
{
	op_auto(texts) struct op_texts lines = {};

	OP_TRY(op_coverage_notes(coverage, &lines));
	op_for_each (line, &lines)
		fprintf(out, "%s\n", *line);
	return NULL;
}

static struct op_error *write_view(FILE *out, const struct op_view *view,
				   struct op_text_layout layout)
{
	if (view->graph)
		return op_write_call_graph(out, view->graph, layout);
	if (view->tree)
		return op_write_call_tree(out, view->tree, layout);
	return op_write_text(out, view->report, layout);
}

struct sections {
	FILE *out;
	const struct op_groups *groups;
	struct op_text_layout layout;
};

static struct op_error *write_section(void *context,
				      const struct op_group *group,
				      const struct op_view *view)
{
	const struct sections *sections = context;

	op_write_group_heading(sections->out, sections->groups, group);
	return write_view(sections->out, view, sections->layout);
}

static struct op_error *write_sections(FILE *out,
				       const struct op_document *document)
{
	const struct op_report *whole = &document->groups->whole;
	struct sections sections = { out, document->groups, document->layout };

	/* A group may lack some of several columns, so each then names its own.
	 */
	sections.layout.titles_only = whole->columns.list.count == 1;
	if (sections.layout.titles_only && !sections.layout.no_header)
		op_write_header(out, whole);
	return op_view_each_group(document->groups, &document->request,
				  write_section, &sections);
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	const struct op_coverage *coverage = &document->selection->coverage;

	if (coverage->timed && !document->layout.no_header)
		OP_TRY(write_notes(out, coverage));
	if (op_has_sections(document))
		return write_sections(out, document);
	if (document->groups)
		op_write_groups(out, document->groups, document->layout);
	else if (document->view.report)
		return write_view(out, &document->view, document->layout);
	else
		op_write_text_stats(out, document->selection,
				    document->unnamed);
	return NULL;
}

const struct op_output_format op_text_format = {
	.name = "text",
	.traits = OP_FORMAT_ONE_AXIS | OP_FORMAT_TELLS_TIME,
	.write = write_document,
	.write_comparison = op_write_comparison_text,
};
