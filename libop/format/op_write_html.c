/* The page of one profile. Its scripts begin in page/profile.js. */
#include "libop/format/op_write_html_page.h"
#include "libop/format/op_write_html_parts.h"

OP_PAGE_FILE(profile_body, "profile.html");
OP_PAGE_FILE(strip, "strip.js");
OP_PAGE_FILE(source, "source.js");
OP_PAGE_FILE(accounts, "accounts.js");
OP_PAGE_FILE(samples, "samples.js");
OP_PAGE_FILE(profile, "profile.js");

static void op_drop_job(struct op_html_job *job)
{
	op_html_data_clear(&job->data);
	op_html_stacks_clear(&job->stacks);
	free(job->event_rows);
	free(job->line_rows);
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	static const char *const scripts[] = { op_page_stacks,
					       op_page_flame,
					       op_page_flame_panel,
					       op_page_table,
					       op_page_calls,
					       op_page_strip,
					       op_page_source,
					       op_page_samples,
					       op_page_accounts,
					       op_page_profile,
					       NULL };
	const struct op_profile *profile = &document->selection->profile;
	op_auto(job) struct op_html_job job = {
		.document = document,
		.profile = profile,
		.event_rows =
			calloc(profile->events.count + 1, sizeof(uint32_t)),
		.line_rows =
			calloc(profile->frames.count + 1, sizeof(uint32_t)),
	};

	if (!job.event_rows || !job.line_rows)
		return op_error_nomem();
	OP_TRY(op_html_stacks_start(&job.stacks, profile));
	OP_TRY(op_html_stacks_name(&job.stacks,
				   document->request.options->style));
	OP_TRY(op_html_stacks_add(&job.stacks, &job.data));
	OP_TRY(op_html_add_accounts(&job));
	OP_TRY(op_html_add_source(&job));
	OP_TRY(op_html_add_samples(&job));
	return op_write_html_page(out, op_page_profile_body, scripts,
				  &job.data);
}

const struct op_output_format op_html_format = {
	.name = "html",
	.shape = OP_SHAPE_SAMPLES,
	.keep = OP_DIMENSION_CALLERS | OP_DIMENSION_TIME | OP_DIMENSION_COMM |
		OP_DIMENSION_TGID | OP_DIMENSION_TID,
	.traits = OP_FORMAT_PAGE | OP_FORMAT_SYMBOLS | OP_FORMAT_OWN_ORDER,
	.refuses = (const char *const[]){ "--stats", "--by", "--details",
					  "--show-address", "--accumulated",
					  "--threshold", NULL },
	.write = write_document,
	.write_comparison = op_write_html_comparison,
};
