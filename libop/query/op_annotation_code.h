/*
 * op_annotation_code.h: the instructions of a report's functions, each with its
 * samples. Every sampled address gets exactly one line, whatever is missing.
 */
#ifndef OP_ANNOTATION_CODE_H
#define OP_ANNOTATION_CODE_H
#include "libop/image/op_disassembly.h"
#include "libop/query/op_report.h"
#include "libop/query/op_source_lines.h"

struct op_code_style {
	struct op_texts options; /* objdump's -M */
	bool raw_bytes; /* put each instruction's bytes before it */
};

struct op_code_line {
	uint64_t address; /* as in a frame */
	const struct op_child *samples; /* or NULL */
	uint32_t text; /* see op_code_line_text() */
	uint32_t name_begin, name_end; /* where the text names a target */
	bool is_code; /* rather than data or a remark */
	bool after_gap; /* it does not follow on from the line before */
};

/** A zeroed one is empty. */
struct op_listing {
	OP_VECTOR(struct op_code_line) lines;
	struct op_buffer texts;
};

void op_listing_clear(struct op_listing *listing);
#define op_drop_listing op_listing_clear

/** Untrusted, as it holds names. Tabs part its fields. */
static inline const char *op_code_line_text(const struct op_listing *listing,
					    const struct op_code_line *line)
{
	return (const char *)listing->texts.items + line->text;
}

struct op_target_name {
	uint64_t key; /* where the function starts */
	op_string label;
};

/** One image's code, from a file that is proved to be the build that ran. */
struct op_image_code {
	const struct op_report *report;
	const struct op_code_style *style;
	uint32_t image;
	uint64_t link_base; /* turns a frame's address into the file's */
	struct op_disassembly *disassembly; /* or NULL */
	struct op_error *problem; /* why some or all code is missing, or NULL */

	struct op_symbols *symbols, *own_symbols; /* each may be NULL */
	OP_TABLE(struct op_target_name) names;
	struct op_strings labels;
	struct op_buffer scratch;
};

/**
 * Find the code of @image. The caller clears the zeroed @code, also after a
 * failure. Here and below, only OP_ERROR_NOMEM is a failure.
 */
struct op_error *op_image_code_open(const struct op_report *report,
				    struct op_source_lines *files,
				    const struct op_code_style *style,
				    uint32_t image, struct op_image_code *code);
void op_image_code_clear(struct op_image_code *code);
#define op_drop_image_code op_image_code_clear

/** Keep @err, if any, as the problem of @code, unless it is a failure. */
struct op_error *op_image_code_note(struct op_image_code *code,
				    struct op_error *err);

/**
 * The function that holds the file's @address, as reports would show it, and
 * where it starts. *@label is NULL if unknown, and lasts until the next call.
 */
struct op_error *op_image_code_name(struct op_image_code *code,
				    uint64_t address, const char **label,
				    uint64_t *start);

/**
 * Add the lines of @row, which is of a report with OP_REPORT_DETAILS and
 * OP_MERGE_LIB: the whole function, or without bounds each sampled instruction.
 */
struct op_error *op_listing_add(struct op_listing *listing,
				struct op_image_code *code,
				const struct op_row *row);
#endif
