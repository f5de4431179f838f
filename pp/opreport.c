/* opreport: where the samples of a session fell, by binary or by function. */
#include <errno.h>
#include <malloc.h>

#include "libop/query/op_health.h"
#include "pp/opreport_options.h"

struct findings {
	struct op_selection selection;
	struct op_unnamed unnamed;
	struct op_report report; /* empty under --stats */
};

static void op_drop_findings(struct findings *findings)
{
	op_report_clear(&findings->report);
	op_unnamed_clear(&findings->unnamed);
	op_selection_clear(&findings->selection);
}

static struct op_error *find_stats(const struct pp_source *source,
				   struct findings *findings)
{
	const struct op_naming naming = { &source->search, 0, source->verbose };
	const struct op_selection *selection = &findings->selection;

	/* A recording that stored nothing is what most needs accounting for. */
	if (selection->session_samples || !selection->profile.runs.count)
		OP_TRY(op_query_require_samples(&source->query, selection));
	return op_name_frames(&findings->selection.profile, &naming,
			      &findings->unnamed);
}

static struct op_error *find_report(const struct opreport_options *options,
				    struct findings *findings)
{
	const struct pp_source *source = &options->source;
	struct op_selection *selection = &findings->selection;

	OP_TRY(op_query_require_samples(&source->query, selection));
	op_health_notify(&source->query, selection);
	if (options->report.level != OP_REPORT_IMAGES)
		OP_TRY(pp_source_name(source, selection, &findings->unnamed));
	OP_TRY(op_report_build(selection, &options->report, &findings->report));
	if (options->format == OPREPORT_TEXT)
		OP_TRY(op_columns_require_one_axis(&findings->report.columns));
	return NULL;
}

static struct op_error *write_findings(FILE *out,
				       const struct opreport_options *options,
				       const struct findings *findings)
{
	static char buffer[64 * 1024];
	const struct op_selection *selection = &findings->selection;
	const struct op_report *report =
		options->stats ? NULL : &findings->report;
	bool no_header = options->layout.no_header;

	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	if (options->format == OPREPORT_JSON)
		op_write_json(out, selection, &findings->unnamed, report);
	else if (options->format == OPREPORT_CSV && report)
		op_write_csv(out, report, no_header);
	else if (options->format == OPREPORT_CSV)
		op_write_csv_stats(out, selection, no_header);
	else if (report)
		return op_write_text(out, report, options->layout);
	else
		op_write_text_stats(out, selection, &findings->unnamed);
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
	OP_TRY(options.stats ? find_stats(&options.source, &findings) :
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
