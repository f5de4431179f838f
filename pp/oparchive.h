/* oparchive.h: what the parts of oparchive share. */
#ifndef OPARCHIVE_H
#define OPARCHIVE_H
#include "libop/query/op_annotation_files.h"
#include "pp/pp_common.h"

/** The archive that is being written. Set top to -1 and zero the rest. */
struct archive {
	const char *path;
	int top; /* stays -1 if files are only listed */
	bool is_new,
		is_complete; /* unless complete, it is removed at the end */
	struct op_strings places; /* that have their file */
	size_t files;
	uint64_t bytes;
};

/** Make @path, or take it if it is an empty directory, and close it to others.
 */
struct op_error *archive_create(struct archive *archive, const char *path);
void op_drop_archive(struct archive *archive);

/**
 * Put @elf at @place, a path from the archive's top. This and the next two do
 * nothing if that is taken.
 */
struct op_error *archive_add_elf(struct archive *archive, const char *place,
				 struct op_elf *elf);
/** Fails with OP_ERROR_DATA if the path of @file cannot be used. */
struct op_error *archive_add_source(struct archive *archive,
				    const struct op_source_file *file,
				    const struct op_source_text *text);
/** Give the file at @place its original @path too, if that can be done. */
void archive_add_link(struct archive *archive, const char *place,
		      const char *path);

/** Copy what @query chose of the sessions that gave @selection. */
struct op_error *archive_sessions(struct archive *archive,
				  struct op_query *query,
				  const struct op_selection *selection);

/**
 * Add the files of each image on a stack of @profile, and with @sources their
 * sources. Says on stderr what is missing.
 */
struct op_error *archive_images(struct archive *archive,
				const struct op_profile *profile,
				const struct op_search *search,
				const struct op_source_search *sources);
/** The sources for the @frames of one image, and for its @sampled functions. */
struct op_error *archive_sources(struct archive *archive,
				 struct op_annotated_files *files,
				 const struct op_numbers *frames,
				 const bool *sampled);
#endif
