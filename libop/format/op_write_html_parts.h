/* op_write_html_parts.h: the tables of a profile's page, besides its stacks. */
#ifndef OP_WRITE_HTML_PARTS_H
#define OP_WRITE_HTML_PARTS_H
#include "libop/format/op_formats.h"
#include "libop/format/op_write_html_stacks.h"

/** A zeroed one, with its document, is empty. */
struct op_html_job {
	const struct op_document *document;
	const struct op_profile *profile;
	struct op_html_data data;
	struct op_html_stacks stacks;
	/* A row of "events" for each of the profile's, or else OP_NONE. */
	uint32_t *event_rows;
	/* For each frame, a row of "lines" plus one, or else 0. */
	uint32_t *line_rows;
};

/** Add "events", "runs", "notes" and "stats", and set event_rows. */
struct op_error *op_html_add_accounts(struct op_html_job *job);
/** After the stacks, add "files", "lines" and "source", and set line_rows. */
struct op_error *op_html_add_source(struct op_html_job *job);
/** After all those, add "samples", "tasks", "time" and "gaps". */
struct op_error *op_html_add_samples(struct op_html_job *job);

/** The other page, for a @document with a comparison. */
struct op_error *op_write_html_comparison(FILE *out,
					  const struct op_document *document);
#endif
