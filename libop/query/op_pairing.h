/*
 * op_pairing.h: which functions of a profile are the same one in different
 * builds. doc/comparing.md gives the rules.
 */
#ifndef OP_PAIRING_H
#define OP_PAIRING_H
#include "libop/query/op_change.h"
#include "libop/query/op_labels.h"

/** One function in all its builds, or code that has to be taken together. */
struct op_pair {
	struct {
		uint32_t family; /* the builds of one image have one number */
		op_string name;
		uint64_t start; /* 0 unless only the address tells it apart */
	} key;
	op_string symbol, image; /* as they are shown: see op_pair_text() */
	uint32_t frame; /* any one that lies in it */
	bool named;
	bool summed; /* stands for several functions of one build */
};

/** A zeroed one is empty. */
struct op_pairing {
	OP_TABLE(struct op_pair) pairs;
	struct op_strings texts;
	/* By op_place_number(); OP_NONE for those on no count's stack. */
	uint32_t *of_place;
	uint32_t *family_of_image;
};

/**
 * Fill the empty @pairing, which the caller clears also after a failure, from a
 * named @profile. @side_of_run holds an enum op_side for each of its runs.
 * Guesses that the reader should know of are added to @notes.
 */
struct op_error *op_pair_functions(const struct op_profile *profile,
				   const uint8_t *side_of_run,
				   struct op_label_style style,
				   struct op_texts *notes,
				   struct op_pairing *pairing);
void op_pairing_clear(struct op_pairing *pairing);

/** The position of the pair that @frame, on the stack of a count, lies in. */
static inline uint32_t op_pair_of(const struct op_pairing *pairing,
				  const struct op_profile *profile,
				  const struct op_frame *frame)
{
	return pairing->of_place[op_place_number(profile, frame)];
}

static inline const char *op_pair_text(const struct op_pairing *pairing,
				       op_string text)
{
	return op_strings_get(&pairing->texts, text);
}
#endif
