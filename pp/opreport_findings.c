#include "pp/opreport_findings.h"

#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"
#include "libop/query/op_inlines.h"
#include "pp/opreport_compare.h"

void opreport_findings_clear(struct opreport_findings *findings)
{
	op_texts_clear(&findings->document.remarks);
	op_view_clear(&findings->document.view);
	op_share_diff_clear(&findings->diff);
	op_comparison_clear(&findings->comparison);
	op_groups_clear(&findings->groups);
	op_source_lines_clear(&findings->lines);
	op_unnamed_clear(&findings->unnamed);
	op_selection_clear(&findings->selection);
}

static void add_remark(void *remarks, const char *message)
{
	op_failed(op_texts_add(remarks, "%s", message));
}

static struct op_notifier remarks_of(const struct opreport_options *options,
				     struct opreport_findings *findings)
{
	if (options->format->traits & OP_FORMAT_REMARKS)
		return (struct op_notifier){ add_remark,
					     &findings->document.remarks };
	return op_cli_stderr;
}

static struct op_error *tell_time(const struct opreport_options *options,
				  struct opreport_findings *findings)
{
	const struct op_coverage *coverage = &findings->selection.coverage;
	const struct op_notifier remarks = remarks_of(options, findings);

	if (options->format->traits & OP_FORMAT_TELLS_TIME && coverage->timed &&
	    !options->layout.no_header)
		return NULL;
	return op_coverage_notify(coverage, &remarks);
}

static struct op_error *find_names(const struct opreport_options *options,
				   struct opreport_findings *findings)
{
	const struct pp_source *source = &options->source;
	const struct op_naming naming = { &source->search,
					  OP_PERCENT_THAT_MATTERS,
					  source->verbose };

	if (!(options->format->traits & OP_FORMAT_REMARKS))
		return pp_source_name(source, &findings->selection,
				      &findings->unnamed);
	OP_TRY(op_name_frames(&findings->selection.profile, &naming,
			      &findings->unnamed));
	op_for_each (image, &findings->unnamed)
		OP_TRY(op_texts_add(&findings->document.remarks, "%s; %s",
				    image->why->message,
				    image->why->hint ?:
						       "see opreport --stats"));
	return NULL;
}

static bool reads_callers(const struct opreport_options *options)
{
	return options->source.query.keep & OP_DIMENSION_CALLERS;
}

static bool needs_names(const struct opreport_options *options)
{
	return options->report.level != OP_REPORT_IMAGES ||
	       reads_callers(options) || options->filter.include.count ||
	       options->filter.exclude.count;
}

/* Give the frames their names, and keep the samples that the names choose. */
static struct op_error *name_and_filter(const struct opreport_options *options,
					struct opreport_findings *findings)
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

static struct op_error *find_stats(const struct opreport_options *options,
				   struct opreport_findings *findings)
{
	const struct pp_source *source = &options->source;
	const struct op_naming naming = { &source->search, 0, source->verbose };
	struct op_selection *selection = &findings->selection;

	/* A recording that stored nothing is what most needs accounting for. */
	if (selection->session_samples || !selection->profile.runs.count)
		OP_TRY(op_query_require_samples(&source->query, selection));
	OP_TRY(tell_time(options, findings));
	if (reads_callers(options) && selection->session_samples) {
		OP_TRY(name_and_filter(options, findings));
		op_unnamed_clear(&findings->unnamed);
	}
	return op_name_frames(&selection->profile, &naming, &findings->unnamed);
}

static struct op_error *find_view(const struct opreport_options *options,
				  struct opreport_findings *findings)
{
	struct op_document *document = &findings->document;

	if (options->by.count) {
		OP_TRY(op_groups_find(&findings->selection, &options->report,
				      &options->by, &findings->groups));
		document->groups = &findings->groups;
	}
	if (!op_has_sections(document))
		OP_TRY(op_view_build(&findings->selection, document->groups,
				     &document->request, &document->view));
	if (!(options->format->traits & OP_FORMAT_ONE_AXIS))
		return NULL;
	return op_columns_require_one_axis(
		document->groups ? &document->groups->whole.columns :
				   &document->view.report->columns);
}

static bool writer_finds_lines(const struct opreport_options *options,
			       const struct opreport_findings *findings)
{
	return op_has_sections(&findings->document) ||
	       options->shape == OP_SHAPE_SAMPLES;
}

static struct op_error *explain_lines(const struct opreport_options *options,
				      struct opreport_findings *findings)
{
	const struct op_notifier remarks = remarks_of(options, findings);

	return op_source_lines_explain(&findings->lines,
				       OP_PERCENT_THAT_MATTERS, &remarks);
}

static struct op_error *find_report(const struct opreport_options *options,
				    struct opreport_findings *findings)
{
	const struct op_query *query = &options->source.query;

	OP_TRY(op_query_require_samples(query, &findings->selection));
	op_health_notify(query, &findings->selection);
	OP_TRY(tell_time(options, findings));
	if (needs_names(options))
		OP_TRY(name_and_filter(options, findings));
	OP_TRY(find_view(options, findings));
	return writer_finds_lines(options, findings) ?
		       NULL :
		       explain_lines(options, findings);
}

static enum op_grain grain_of(const struct opreport_options *options)
{
	if (needs_names(options))
		return OP_GRAIN_ADDRESSES;
	if (options->shape == OP_SHAPE_GROUPS)
		return OP_GRAIN_TOTALS;
	if (options->sides.runs.count ||
	    op_query_sums_clocks(&options->source.query))
		return OP_GRAIN_ADDRESSES;
	if (options->shape == OP_SHAPE_STATS)
		return OP_GRAIN_UNNAMED;
	return options->shape == OP_SHAPE_FLAT ? OP_GRAIN_IMAGES :
						 OP_GRAIN_ADDRESSES;
}

struct op_error *opreport_find(struct opreport_options *options,
			       struct opreport_findings *findings)
{
	options->source.query.code_grain = grain_of(options);
	OP_TRY(options->sides.runs.count ?
		       opreport_read_runs(options, findings) :
		       pp_source_read(&options->source, &findings->selection));
	findings->lines.profile = &findings->selection.profile;
	findings->lines.search = &options->source.search;
	options->report.lines = &findings->lines;
	findings->document = (struct op_document){
		.command = &options->command,
		.selection = &findings->selection,
		.unnamed = &findings->unnamed,
		.request = { options->shape, options->inverted,
			     &options->report },
		.layout = options->layout,
	};
	if (options->sides.runs.count)
		return find_names(options, findings) ?:
			       opreport_compare(options, findings);
	return options->shape == OP_SHAPE_STATS ?
		       find_stats(options, findings) :
		       find_report(options, findings);
}

struct op_error *opreport_conclude(const struct opreport_options *options,
				   struct opreport_findings *findings)
{
	return writer_finds_lines(options, findings) ?
		       explain_lines(options, findings) :
		       NULL;
}
