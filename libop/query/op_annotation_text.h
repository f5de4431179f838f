/* op_annotation_text.h: finding and reading a source file that DWARF names. */
#ifndef OP_ANNOTATION_TEXT_H
#define OP_ANNOTATION_TEXT_H
#include <sys/types.h>

#include "libop/image/op_lines.h"

struct op_source_search {
	struct op_texts search_dirs; /* where sources may be */
	struct op_texts base_dirs; /* prefixes to take off their paths first */
	const char *root; /* another file system's root, or NULL */
	bool root_is_archive; /* what it holds was judged when it was packed */
};

/** Who asks for a source, and what it was like when it was compiled. */
struct op_source_claim {
	const struct op_source_file *file;
	/*
	 * The user who chose the path by writing the DWARF. Root reads it with
	 * that user's rights.
	 */
	uid_t author;
	int64_t built; /* nanoseconds since the epoch */
};

/** A zeroed one is empty. */
struct op_source_text {
	char *path; /* where it was found: absolute, and through no link */
	mode_t mode;
	struct timespec modified;
	struct op_buffer content; /* as the file has it */
	struct op_buffer text;
	struct op_numbers starts; /* of each line, in text */
	const char
		*change; /* why it seems not to be what was compiled, or NULL */
};

/**
 * Read the source of @claim into the empty @text. Among several candidates, one
 * with the right MD5 wins. Fails with the cause and the cure.
 */
struct op_error *op_source_text_read(const struct op_source_claim *claim,
				     const struct op_source_search *search,
				     struct op_source_text *text);
/**
 * Where the archive at @root keeps @file, which has an MD5, if another text has
 * its path. The caller frees it; NULL without memory.
 */
char *op_source_version_path(const char *root,
			     const struct op_source_file *file);
/** op_source_text_read() for a download at @path, whose date says nothing. */
struct op_error *op_source_text_read_copy(const struct op_source_file *file,
					  const char *path,
					  struct op_source_text *text);
void op_source_text_clear(struct op_source_text *text);
#define op_drop_source_text op_source_text_clear

/** Line @number, from 1, in UTF-8 and without its end; NULL if there is none.
 */
static inline const char *op_source_text_line(const struct op_source_text *text,
					      uint32_t number)
{
	if (!number || number > text->starts.count)
		return NULL;
	return (const char *)text->text.items + text->starts.items[number - 1];
}
#endif
