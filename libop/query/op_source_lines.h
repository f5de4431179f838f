/*
 * op_source_lines.h: source lines and inlined calls for the code of a profile
 * that has its names. Each image's files are opened once, when first asked for.
 */
#ifndef OP_SOURCE_LINES_H
#define OP_SOURCE_LINES_H
#include "libop/db/op_profile.h"
#include "libop/image/op_lines.h"

/** Set profile and search, which outlive it, and zero the rest. */
struct op_source_lines {
	const struct op_profile *profile;
	const struct op_search *search;
	struct op_image_source *images; /* one for each of the profile's */
	size_t image_count;
};

/** The chains and files that it gave out last until this. */
void op_source_lines_clear(struct op_source_lines *lines);
#define op_drop_source_lines op_source_lines_clear

/** Some code, as in the key of a frame. */
struct op_code_address {
	uint32_t image;
	uint64_t address;
};

/**
 * Fill in @chains for @count @addresses, in any order. Ask for all at once.
 * Code of which nothing is known gets an empty chain. Fails only with
 * OP_ERROR_NOMEM, as do the functions below.
 */
struct op_error *op_source_lines_find(struct op_source_lines *lines,
				      const struct op_code_address *addresses,
				      size_t count, enum op_lines_detail detail,
				      struct op_source_chain *chains);
/**
 * Make *@ret, which the caller frees, a chain for each of the profile's frames.
 * Only the frames that counts refer to are looked up: those that were sampled,
 * and with @callers the rest of their stacks.
 */
struct op_error *op_source_lines_of_frames(struct op_source_lines *lines,
					   enum op_lines_detail detail,
					   bool callers,
					   struct op_source_chain **ret);
/** The files of @image, which @lines keeps; NULL if it can have none. */
struct op_error *op_source_lines_symbols(struct op_source_lines *lines,
					 uint32_t image,
					 struct op_symbols **ret);

/** Likewise its DWARF. */
struct op_error *op_source_lines_dwarf(struct op_source_lines *lines,
				       uint32_t image, struct op_lines **ret);

/**
 * Tell @notifier, with the cure, of each image that was asked about, gave no
 * line and holds at least @listed_from percent of the samples. Samples without
 * a name do not count, since op_name_frames() has explained those. Tell it
 * also of damage in those that did give lines.
 */
struct op_error *op_source_lines_explain(const struct op_source_lines *lines,
					 double listed_from,
					 const struct op_notifier *notifier);
#endif
