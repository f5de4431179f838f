/*
 * top_code.h: one function's instructions and source lines. They are read once,
 * and only their samples change from one snapshot to the next.
 */
#ifndef TOP_CODE_H
#define TOP_CODE_H
#include "libop/query/op_annotation_code.h"
#include "libop/query/op_annotation_text.h"
#include "pp/top/top_rows.h"
#include "pp/top/top_view.h"

struct top_code_options {
	const struct op_search *search;
	struct op_source_search sources;
	struct op_code_style style;
	const struct op_notifier *notifier; /* hears of what is missing */
};

struct top_instruction {
	uint64_t address; /* as in a frame */
	op_string text;
	uint32_t line; /* its position in the lines, or OP_NONE */
	bool is_start; /* of a stretch without gaps */
	struct op_tally self, total;
};

struct top_line {
	struct {
		uint32_t file; /* counts them as they were met */
		uint32_t number;
	} key;
	op_string path, text;
	struct op_tally self, total;
};

/** A zeroed one is empty. */
struct top_code {
	OP_VECTOR(struct top_instruction) instructions; /* by address */
	OP_TABLE(struct top_line) lines; /* with code, and those near them */
	struct op_strings texts;
	uint64_t link_base;
	struct op_tally
		whole; /* all samples with the function on their stack */
	struct op_tally unplaced; /* of those, in calls that are not listed */
	bool is_whole; /* or else only what was sampled is listed */
};

void top_code_clear(struct top_code *code);

/**
 * Fill the empty @code with the function of the stack node @stack. The counts
 * of
 * @view are only those that were sampled in it, if any, and may be changed.
 */
struct op_error *top_code_read(struct top_code *code, struct top_view *view,
			       uint32_t stack,
			       const struct top_code_options *options);

enum top_code_layout {
	TOP_CODE_MIXED,
	TOP_CODE_SOURCE,
	TOP_CODE_ASSEMBLY,
	TOP_CODE_LAYOUTS
};

/**
 * Bring @code up to date for the function with @key, and use up the counts of
 * @view. An instruction's total includes what it called.
 */
struct op_error *top_code_count(struct top_code *code, struct top_view *view,
				uint64_t key,
				const struct top_code_options *options);
/** Fill the empty @rows, as shares of the function's total. */
struct op_error *top_code_rows(const struct top_code *code,
			       enum top_code_layout layout,
			       struct top_rows *rows);
#endif
