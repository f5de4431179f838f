/* opreport: where the samples of a session fell, by binary or by function. */
#include <errno.h>
#include <malloc.h>

#include "libop/query/op_health.h"
#include "libop/query/op_inlines.h"
#include "pp/opreport_options.h"

/* Of the report, graph, tree and folded stacks, at most one is filled. */
struct findings {
	struct op_selection selection;
	struct op_unnamed unnamed;
	struct op_source_lines lines;
	struct op_report report;
	struct op_call_graph graph;
	struct op_call_tree tree;
	struct op_folded folded;
	struct op_view view;
};

static void op_drop_findings(struct findings *findings)
{
	op_folded_clear(&findings->folded);
	op_call_tree_clear(&findings->tree);
	op_call_graph_clear(&findings->graph);
	op_report_clear(&findings->report);
	op_source_lines_clear(&findings->lines);
	op_unnamed_clear(&findings->unnamed);
	op_selection_clear(&findings->selection);
}

static void add_remark(void *remarks, const char *message)
{
	op_failed(op_texts_add(remarks, "%s", message));
}

/*
 * Who hears of missing names and lines. Eclipse takes any output on stderr for
 * a failure, and there is nearly always some kernel without lines.
 */
static struct op_notifier remarks_of(struct opreport_options *options)
{
	return options->format == OPREPORT_XML ?
		       (struct op_notifier){ add_remark,
					     &options->xml.remarks } :
		       op_cli_stderr;
}

static struct op_error *find_names(struct opreport_options *options,
				   struct findings *findings)
{
	const struct pp_source *source = &options->source;
	const struct op_naming naming = { &source->search,
					  OP_PERCENT_THAT_MATTERS,
					  source->verbose };

	if (options->format != OPREPORT_XML)
		return pp_source_name(source, &findings->selection,
				      &findings->unnamed);
	OP_TRY(op_name_frames(&findings->selection.profile, &naming,
			      &findings->unnamed));
	op_for_each (image, &findings->unnamed)
		OP_TRY(op_texts_add(
			&options->xml.remarks, "%s; %s", image->why->message,
			image->why->hint ?: "see opreport --stats"));
	return NULL;
}

static bool reads_callers(const struct opreport_options *options)
{
	return options->source.query.keep & OP_DIMENSION_CALLERS;
}

/* Give the frames their names, and keep the samples that the names choose. */
static struct op_error *name_and_filter(struct opreport_options *options,
					struct findings *findings)
{
	struct op_profile *profile = &findings->selection.profile;

	if (reads_callers(options) && !op_has_stacks(profile))
		op_notify(
			&op_cli_stderr,
			"these samples have no call stacks, so no callers are known; record with operf -g, or opcontrol --callgraph=DEPTH");
	OP_TRY(find_names(options, findings));
	if (options->report.inlines)
		OP_TRY(op_expand_inlines(profile, &findings->lines));
	return op_filter_stacks(profile, &options->filter,
				options->report.style);
}

static struct op_error *find_stats(struct opreport_options *options,
				   struct findings *findings)
{
	const struct pp_source *source = &options->source;
	const struct op_naming naming = { &source->search, 0, source->verbose };
	struct op_selection *selection = &findings->selection;

	/* A recording that stored nothing is what most needs accounting for. */
	if (selection->session_samples || !selection->profile.runs.count)
		OP_TRY(op_query_require_samples(&source->query, selection));
	if (reads_callers(options) && selection->session_samples) {
		OP_TRY(name_and_filter(options, findings));
		op_unnamed_clear(&findings->unnamed);
	}
	return op_name_frames(&selection->profile, &naming, &findings->unnamed);
}

static struct op_error *build_view(const struct opreport_options *options,
				   struct findings *findings)
{
	const struct op_selection *selection = &findings->selection;
	struct op_view *view = &findings->view;

	switch (options->shape) {
	case OPREPORT_STACKS:
		return op_fold(&selection->profile, options->report.style,
			       &findings->folded);
	case OPREPORT_GRAPH:
		view->graph = &findings->graph;
		view->report = &findings->graph.report;
		return op_call_graph_build(selection, &options->report,
					   &findings->graph);
	case OPREPORT_TREE:
		view->tree = &findings->tree;
		view->report = &findings->tree.report;
		return op_call_tree_build(selection, &options->report,
					  options->inverted, &findings->tree);
	default:
		view->report = &findings->report;
		return op_report_build(selection, &options->report,
				       &findings->report);
	}
}

static struct op_error *find_report(struct opreport_options *options,
				    struct findings *findings)
{
	const struct op_query *query = &options->source.query;
	const struct op_notifier remarks = remarks_of(options);

	OP_TRY(op_query_require_samples(query, &findings->selection));
	op_health_notify(query, &findings->selection);
	if (options->report.level != OP_REPORT_IMAGES || reads_callers(options))
		OP_TRY(name_and_filter(options, findings));
	OP_TRY(build_view(options, findings));
	if (options->format == OPREPORT_TEXT)
		OP_TRY(op_columns_require_one_axis(
			&findings->view.report->columns));
	return op_source_lines_explain(&findings->lines,
				       OP_PERCENT_THAT_MATTERS, &remarks);
}

static struct op_error *write_text(FILE *out, struct op_text_layout layout,
				   const struct findings *findings)
{
	const struct op_view *view = &findings->view;

	if (view->graph)
		return op_write_call_graph(out, view->graph, layout);
	if (view->tree)
		return op_write_call_tree(out, view->tree, layout);
	if (view->report)
		return op_write_text(out, view->report, layout);
	op_write_text_stats(out, &findings->selection, &findings->unnamed);
	return NULL;
}

static struct op_error *write_findings(FILE *out,
				       const struct opreport_options *options,
				       const struct findings *findings)
{
	static char buffer[64 * 1024];
	const struct op_selection *selection = &findings->selection;
	const struct op_view *view = &findings->view;

	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	switch (options->format) {
	case OPREPORT_TEXT:
		return write_text(out, options->layout, findings);
	case OPREPORT_XML:
		return op_write_xml(out, view, &options->xml);
	case OPREPORT_FOLDED:
		return op_write_folded(out, &findings->folded,
				       options->report.threshold);
	case OPREPORT_JSON:
		op_write_json(out, selection, &findings->unnamed, view);
		break;
	case OPREPORT_CSV:
		if (view->report)
			op_write_csv(out, view, options->layout.no_header);
		else
			op_write_csv_stats(out, selection,
					   options->layout.no_header);
		break;
	}
	return NULL;
}

/* Opened last, so that a query that fails leaves an older report alone. */
static struct op_error *write_file(const struct opreport_options *options,
				   const struct findings *findings)
{
	const char *path = options->output_file;
	op_auto(file) FILE *out = fopen(path, "we");

	if (!out)
		return op_error_os(errno, "cannot create %s", path);
	OP_TRY(write_findings(out, options, findings));
	if (fflush(out) || ferror(out) || fclose(op_take(&out)))
		return op_error_os(errno, "cannot write %s", path);
	return NULL;
}

static struct op_error *run(int argc, const char **argv)
{
	op_auto(options) struct opreport_options options = {};
	op_auto(findings) struct findings findings = {};

	OP_TRY(opreport_parse(argc, argv, &options));
	if (options.source.done)
		return NULL;
	OP_TRY(pp_source_read(&options.source, &findings.selection));
	findings.lines.profile = &findings.selection.profile;
	findings.lines.search = &options.source.search;
	options.report.lines = &findings.lines;
	OP_TRY(options.shape == OPREPORT_STATS ?
		       find_stats(&options, &findings) :
		       find_report(&options, &findings));
	return options.output_file ?
		       write_file(&options, &findings) :
		       write_findings(stdout, &options, &findings);
}

int main(int argc, const char **argv)
{
	/* Reuse freed memory: fresh pages cost more than the report itself. */
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	return op_cli_finish(run(argc, argv));
}
