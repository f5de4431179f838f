/* op_spec.h: profile specifications, the words that choose samples. */
#ifndef OP_SPEC_H
#define OP_SPEC_H
#include "libop/query/op_pattern.h"
#include "libutil/op_time_range.h"

/** The tags whose values are texts. An empty list allows everything. */
enum op_text_tag {
	OP_TAG_SESSION,
	OP_TAG_SESSION_EXCLUDE,
	OP_TAG_EVENT,
	OP_TAG_COMM,
	OP_TAG_CGROUP,
	OP_TAG_CONTAINER,
	OP_TAG_HOST,
	OP_TEXT_TAGS
};

/** The tags whose values are numbers. An empty list allows everything. */
enum op_number_tag {
	OP_TAG_COUNT,
	OP_TAG_UNIT_MASK,
	OP_TAG_CPU,
	OP_TAG_TGID,
	OP_TAG_TID,
	OP_NUMBER_TAGS
};

/** The tags whose values are images. */
enum op_image_tag {
	OP_TAG_IMAGE,
	OP_TAG_LIB_IMAGE,
	OP_TAG_IMAGE_EXCLUDE,
	OP_TAG_BARE,
	OP_IMAGE_TAGS
};

OP_DEFINE_VECTOR(op_values, uint64_t);

/** A word like label:service=api,web. */
struct op_label_choice {
	char *key;
	struct op_texts globs;
};

/** A zeroed one chooses all of the session current. */
struct op_spec {
	struct op_texts words; /* as they were typed */
	char *archive; /* or NULL */
	bool has_time;
	struct op_time_range time;
	struct op_texts texts[OP_TEXT_TAGS];
	struct op_values numbers[OP_NUMBER_TAGS];
	struct op_patterns images[OP_IMAGE_TAGS];
	OP_VECTOR(struct op_label_choice) labels; /* one for each key */
};

static inline bool op_spec_names_images(const struct op_spec *spec)
{
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++)
		if (spec->images[tag].count)
			return true;
	return false;
}

/**
 * Add "tag:list" or a bare image name. Fails with OP_ERROR_USAGE for a repeated
 * word, a misspelt tag or a bad value.
 */
struct op_error *op_spec_add(struct op_spec *spec, const char *word);
void op_spec_clear(struct op_spec *spec);
#define op_drop_spec op_spec_clear
#endif
