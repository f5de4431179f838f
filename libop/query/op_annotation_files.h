/* op_annotation_files.h: the source files of a profile, each read at most once.
 */
#ifndef OP_ANNOTATION_FILES_H
#define OP_ANNOTATION_FILES_H
#include "libop/query/op_annotation_text.h"
#include "libop/query/op_source_lines.h"

/** Images share a file if they agree on all that its key holds. */
struct op_annotated_file {
	struct {
		op_string path;
		uint32_t author;
		uint8_t md5[16]; /* zero if unknown */
	} key;
	struct op_source_claim claim;
	uint32_t image; /* the first that has it */
	struct op_source_text text; /* empty until read */
	struct op_error *problem; /* why it could not be read */
};

struct op_known_file {
	uint64_t key; /* the address of its struct op_source_file */
	uint32_t file;
};

struct op_image_author {
	uint32_t key; /* the image */
	uid_t author;
	int64_t built;
};

/** Set the first three members, which outlive it, and zero the rest. */
struct op_annotated_files {
	struct op_source_lines *lines;
	const struct op_source_search *search;
	const struct op_notifier
		*notifier; /* hears of missing and changed ones */

	OP_TABLE(struct op_annotated_file) list;
	OP_TABLE(struct op_known_file) known;
	OP_TABLE(struct op_image_author) authors;
	struct op_strings paths;
	size_t missing;
};

void op_annotated_files_clear(struct op_annotated_files *files);
#define op_drop_annotated_files op_annotated_files_clear

/**
 * Set *@position to that of @file, which the lines of @image gave. This and the
 * next fail only with OP_ERROR_NOMEM.
 */
struct op_error *op_annotated_files_add(struct op_annotated_files *files,
					uint32_t image,
					const struct op_source_file *file,
					uint32_t *position);
/** Give @file its text or its problem, unless it has either. */
struct op_error *op_annotated_files_read(struct op_annotated_files *files,
					 struct op_annotated_file *file);
/** Tell of the missing files that were too many for a message each. */
void op_annotated_files_summarize(const struct op_annotated_files *files);
#endif
