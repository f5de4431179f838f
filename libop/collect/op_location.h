/* op_location.h: where an address lies, and its entry into a profile. */
#ifndef OP_LOCATION_H
#define OP_LOCATION_H
#include "libop/db/op_profile.h"
#include "libop/image/op_image.h"

/** A struct op_image_info with its texts, any of which may be NULL. */
struct op_image_description {
	enum op_image_kind kind;
	const char *path, *id;
	uint32_t owner;
	enum op_names names;
	const char *problem, *debuglink;
	uint32_t debuglink_crc;
	uint64_t link_base;
};

struct op_location {
	struct op_image_description image;
	uint64_t address;
	struct op_symbol function; /* its name is NULL if there is none */
};

/** Of a binary or vdso, whose texts it borrows. */
struct op_image_description op_describe_image(const struct op_image *image);

/** An image that is there already keeps the richer of the two descriptions. */
struct op_error *op_location_add_image(struct op_profile *profile,
				       const struct op_image_description *image,
				       uint32_t *ret);
struct op_error *op_location_add_function(struct op_profile *profile,
					  uint32_t image,
					  const struct op_symbol *function,
					  uint32_t *ret);
/** @function may be NULL. */
struct op_error *op_location_add_frame(struct op_profile *profile,
				       uint32_t image, uint64_t address,
				       const struct op_symbol *function,
				       uint32_t *ret);
/** All of the above; @ret is the frame. */
struct op_error *op_location_add(struct op_profile *profile,
				 const struct op_location *location,
				 uint32_t *ret);
#endif
