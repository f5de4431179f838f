/* op_labels.h: names for images and functions that a reader can tell apart. */
#ifndef OP_LABELS_H
#define OP_LABELS_H
#include "libop/image/op_demangle.h"
#include "libop/query/op_images.h"
#include "libutil/op_text.h"

struct op_label_style {
	enum op_demangling demangling;
	bool long_filenames;
};

/** What counts as one symbol: a function, or an image's code outside any. */
struct op_place {
	uint64_t start;
	uint32_t image; /* a principal: see op_image_principal() */
	op_string name; /* mangled, in the profile; 0 if unknown */
	uint16_t bounded; /* whether it is a function */
	uint16_t inlined; /* see op_function_is_inlined() */
} __attribute__((packed, aligned(4)));

struct op_image_label {
	uint32_t principal;
	bool shown; /* set by the user, before op_label_images() */
	op_string label;
	uint32_t rank; /* among the shown, by label */
};

/** A zeroed one is empty. */
struct op_labels {
	const struct op_profile *profile;
	struct op_label_style style;
	struct op_image_label *images; /* one for each of the profile's */
	struct op_strings texts; /* of images */
	struct op_texts blocks; /* in which the labels of symbols lie */
};

struct op_error *op_labels_init(struct op_labels *labels,
				const struct op_profile *profile,
				struct op_label_style style);
void op_labels_clear(struct op_labels *labels);
#define op_drop_labels op_labels_clear

/** Name the shown images. Builds of one name get "#" and a short build-id. */
struct op_error *op_label_images(struct op_labels *labels);

static inline const char *op_image_label(const struct op_labels *labels,
					 uint32_t image)
{
	return op_strings_get(&labels->texts, labels->images[image].label);
}

static inline struct op_place op_place_of(const struct op_labels *labels,
					  const struct op_frame *frame)
{
	struct op_place place = {
		.image = labels->images[frame->key.image].principal
	};

	if (frame->key.function != OP_NONE) {
		const struct op_function *function =
			&labels->profile->functions.items[frame->key.function];

		place.start = function->key.start;
		place.name = function->key.name;
		place.bounded = true;
		place.inlined = op_function_is_inlined(function);
	}
	return place;
}

struct op_symbol_label {
	struct op_place place;
	const char *label; /* lasts as long as the labels */
};

OP_DEFINE_VECTOR(op_symbol_labels, struct op_symbol_label);

/**
 * Set the label of each of @symbols, whose images have theirs. Functions of one
 * image that would read alike get their Rust hash, or else "@" and an address.
 * Inlined ones end in " (inlined)".
 */
struct op_error *op_label_symbols(struct op_labels *labels,
				  struct op_symbol_labels *symbols);
/** Whether @names holds a name of @place: mangled, or as it may be shown. */
struct op_error *op_place_is_listed(const struct op_labels *labels,
				    struct op_place place,
				    const struct op_texts *names, bool *ret);
/** The same for @globs. */
struct op_error *op_place_matches(const struct op_labels *labels,
				  struct op_place place,
				  const struct op_texts *globs, bool *ret);
/** Whether @place is in @include, unless that is empty, and not in @exclude. */
struct op_error *op_place_is_chosen(const struct op_labels *labels,
				    struct op_place place,
				    const struct op_texts *include,
				    const struct op_texts *exclude, bool *ret);
/** The error for lists that choose nothing. */
OP_FAILS struct op_error *op_no_symbol_matches(void);
#endif
