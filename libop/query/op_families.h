/* op_families.h: which images are builds of one program. Serves op_pairing.c.
 */
#ifndef OP_FAMILIES_H
#define OP_FAMILIES_H
#include "libop/query/op_pairing.h"

#define OP_BOTH_SIDES (1 << OP_OLD | 1 << OP_NEW)

/** A function, or an image's code outside any, that is on some stack. */
struct op_sighting {
	uint32_t frame; /* any one in it */
	uint32_t image;
	op_string name; /* what lasts of it, demangled; 0 if it has none */
	op_string symbol; /* that, as the style shows it */
	uint8_t sides; /* a bit for each enum op_side */
	bool derived; /* a part, clone or inlined copy of the named function */
};

OP_DEFINE_VECTOR(op_sightings, struct op_sighting);

/** One for each image. That of a family's head speaks for the family. */
struct op_family {
	uint32_t head; /* an image: of the new side, if there is one */
	uint8_t sides;
	bool by_path; /* its base name is also another family's */
	bool one_build; /* so addresses mean the same everywhere */
	bool unevenly_named; /* so it can only be compared as a whole */
};

struct op_family_search {
	const struct op_profile *profile;
	const uint8_t *side_of_run;
	const struct op_sightings *sightings;
	const struct op_strings *texts; /* of the sightings */
	struct op_texts *notes;
};

/** Fill the zeroed @families. */
struct op_error *op_find_families(const struct op_family_search *search,
				  struct op_family *families);
#endif
