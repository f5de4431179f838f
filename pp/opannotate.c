/* opannotate: the samples of a session beside its source lines or instructions.
 */
#include <errno.h>

#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"
#include "pp/opannotate_options.h"
#include "pp/opannotate_tree.h"

struct job {
	const struct opannotate_options *options;
	struct op_page page;
	struct op_annotated_files files;
	struct op_source_annotation annotation;
	int tree; /* the --output-dir, or -1 */
	struct op_texts written; /* the sources that have a file in it */
	bool has_opened; /* standard output has had its opening comment */
};

static void op_drop_job(struct job *job)
{
	op_texts_clear(&job->written);
	op_drop_fd(&job->tree);
	op_source_annotation_clear(&job->annotation);
	op_annotated_files_clear(&job->files);
}

static struct op_error *write_in_tree(struct job *job,
				      const struct op_file_total *total,
				      const struct op_annotated_file *file)
{
	op_auto(file) FILE *out = NULL;
	struct op_page page = job->page;

	OP_TRY(opannotate_tree_create(job->tree, file->text.path,
				      file->text.mode, &out));
	page.out = out;
	page.colour = false;
	OP_TRY(op_write_source(&page, &job->annotation, total, file, true));
	if (fflush(out) || ferror(out) || fclose(op_take(&out)))
		return op_error_os(errno, "cannot write it");
	return op_texts_add(&job->written, "%s", file->text.path);
}

static struct op_error *write_file(struct job *job,
				   const struct op_file_total *total)
{
	struct op_annotated_file *file = NULL;

	if (total->file != OP_NONE) {
		file = &job->files.list.items[total->file];
		OP_TRY(op_annotated_files_read(&job->files, file));
	}
	/* What has no file of its own goes to standard output, not missing. */
	if (job->tree >= 0 && file && file->text.path &&
	    !op_texts_contain(&job->written, file->text.path)) {
		struct op_error *err = write_in_tree(job, total, file);

		return err ? op_error_wrap(err, "%s%s",
					   job->options->output_dir,
					   file->text.path) :
			     NULL;
	}
	if (!job->has_opened) {
		OP_TRY(op_page_open_comment(&job->page));
		fputs(" */\n", job->page.out);
		job->has_opened = true;
	}
	return op_write_source(&job->page, &job->annotation, total, file,
			       false);
}

static struct op_error *write_sources(struct job *job)
{
	const struct opannotate_options *options = job->options;

	if (options->output_dir)
		OP_TRY(opannotate_tree_open(options->output_dir, &job->tree));
	OP_TRY(op_annotate_source(job->page.report, &job->files,
				  &options->filter, &job->annotation));
	op_for_each (total, &job->annotation.files)
		OP_TRY(write_file(job, total));
	return NULL;
}

static bool wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
	       !(terminal && !strcmp(terminal, "dumb"));
}

static const char *mode_of(const struct opannotate_options *options)
{
	if (!options->assembly)
		return "Output annotated source file with samples";
	return options->layout.source ?
		       "Output annotated assembly listing with samples, mixed with source" :
		       "Output annotated assembly listing with samples";
}

static struct op_error *annotate(const struct opannotate_options *options,
				 const struct op_report *report,
				 const char **argv)
{
	static char buffer[64 * 1024];
	op_auto(source_lines) struct op_source_lines lines = {
		.profile = report->profile, .search = &options->source.search
	};
	op_auto(job) struct job job = {
		.options = options,
		.page = { stdout, report, wants_colour(), argv,
			  mode_of(options) },
		.files = { .lines = &lines,
			   .search = &options->search,
			   .notifier = &op_cli_stderr },
		.tree = -1,
	};

	/* On a terminal, a warning must not land in the middle of a line. */
	setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF,
		sizeof(buffer));
	op_auto(error) struct op_error *err =
		options->assembly ? op_write_assembly(&job.page, &job.files,
						      &options->layout) :
				    write_sources(&job);

	op_annotated_files_summarize(&job.files);
	OP_TRY(op_source_lines_explain(&lines, OP_PERCENT_THAT_MATTERS,
				       &op_cli_stderr));
	return op_take(&err);
}

static struct op_error *run(int argc, const char **argv)
{
	op_auto(options) struct opannotate_options options = {};
	op_auto(selection) struct op_selection selection = {};
	op_auto(unnamed) struct op_unnamed unnamed = {};
	op_auto(report) struct op_report report = {};
	struct pp_source *source = &options.source;

	OP_TRY(opannotate_parse(argc, argv, &options));
	OP_TRY(pp_source_read(source, &selection));
	OP_TRY(op_query_require_samples(&source->query, &selection));
	op_health_notify(&source->query, &selection);
	/* The opening comment says all this of a report that is about time. */
	if (!selection.coverage.timed)
		OP_TRY(op_coverage_notify(&selection.coverage, &op_cli_stderr));
	OP_TRY(pp_source_name(source, &selection, &unnamed));
	OP_TRY(op_report_build(&selection, &options.report, &report));
	OP_TRY(op_columns_require_one_axis(&report.columns));
	if (!report.rows.count)
		return op_error_new(OP_ERROR_MISSING,
				    "no function reaches --threshold");
	return annotate(&options, &report, argv);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(argc, argv));
}
