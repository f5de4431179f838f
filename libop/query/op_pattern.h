/* op_pattern.h: which images a name in a profile specification stands for. */
#ifndef OP_PATTERN_H
#define OP_PATTERN_H
#include "libop/db/op_profile.h"
#include "libutil/op_text.h"

struct op_pattern {
	char *word; /* as typed */
	char *path; /* made absolute; may be a glob */
	char *id; /* of the ELF file that it names, or NULL */
	bool is_kernel; /* it names a kernel file */
	/* The kernels that it was checked against, so each is checked once. */
	struct op_texts accepted, refused;
	struct op_error *refusal; /* the latest */
};

OP_DEFINE_VECTOR(op_patterns, struct op_pattern);

/** Add @word, resolved from the current directory. */
struct op_error *op_patterns_add(struct op_patterns *patterns,
				 const char *word);
void op_patterns_clear(struct op_patterns *patterns);

/** Whether any of @patterns stands for @image: by path, build-id or kernel. */
struct op_error *op_patterns_match(struct op_patterns *patterns,
				   const struct op_profile *profile,
				   const struct op_image_info *image,
				   bool *ret);
/** Fails if a kernel file was of another build than every kernel it met. */
struct op_error *op_patterns_check(struct op_patterns *patterns);
#endif
