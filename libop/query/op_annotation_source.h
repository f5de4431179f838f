/* op_annotation_source.h: a report's samples, summed by source file and line.
 */
#ifndef OP_ANNOTATION_SOURCE_H
#define OP_ANNOTATION_SOURCE_H
#include "libop/query/op_annotation_files.h"
#include "libop/query/op_report.h"

/** Something to show at a line: its samples, or the function that it opens. */
struct op_line_note {
	struct {
		uint32_t file; /* OP_NONE for samples that have none */
		uint32_t line; /* 0 if unknown */
		/*
		 * OP_NONE for a line's samples. Otherwise a row that opens
		 * there or, without a file, whose samples these are.
		 */
		uint32_t row;
	} key;
	uint32_t tallies; /* see op_source_tallies() */
};

struct op_file_total {
	uint32_t file; /* in the list of the files, or OP_NONE */
	uint32_t tallies;
	struct op_tally first_column;
	/* By line; at each line, functions come before its samples. */
	uint32_t first_note, note_count;
};

struct op_file_filter {
	struct op_texts include, exclude; /* globs; exclusion wins */
	double threshold; /* in percent */
};

/** A zeroed one is empty. */
struct op_source_annotation {
	const struct op_report *report;
	OP_VECTOR(struct op_file_total) files; /* hottest first; OP_NONE last */
	OP_TABLE(struct op_line_note) notes;
	OP_VECTOR(struct op_tally) tallies;
};

/**
 * Fill the empty @annotation, which the caller clears also after a failure.
 * @report has OP_REPORT_DETAILS and no threshold. No source is read yet. Fails
 * with OP_ERROR_MISSING if @filter leaves nothing.
 */
struct op_error *op_annotate_source(const struct op_report *report,
				    struct op_annotated_files *files,
				    const struct op_file_filter *filter,
				    struct op_source_annotation *annotation);
void op_source_annotation_clear(struct op_source_annotation *annotation);
#define op_drop_source_annotation op_source_annotation_clear

/** One tally a column, for a note of samples or a file. */
#define op_source_tallies(annotation, item) \
	(&(annotation)->tallies.items[(item)->tallies])
#endif
