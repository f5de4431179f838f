#include "libop/collect/op_location.h"

struct op_image_description op_describe_image(const struct op_image *image)
{
	return (struct op_image_description){
		.kind = image->path[0] != '/' ? OP_IMAGE_VDSO :
			image->loads.count    ? OP_IMAGE_FILE :
						OP_IMAGE_FILE_OFFSETS,
		.path = image->path,
		.id = image->id,
		.owner = image->owner,
		.names = image->symbols ? (enum op_names)op_symbols_source(
						  image->symbols) :
					  OP_NAMES_NONE,
		.problem = image->problem,
		.debuglink = image->debuglink,
		.debuglink_crc = image->debuglink_crc,
	};
}

struct op_error *op_location_add_image(struct op_profile *profile,
				       const struct op_image_description *image,
				       uint32_t *ret)
{
	struct op_strings *strings = &profile->strings;
	struct op_image_info info = { .key.kind = image->kind,
				      .key.owner = image->owner,
				      .names = image->names,
				      .debuglink_crc = image->debuglink_crc,
				      .link_base = image->link_base };

	OP_TRY(op_strings_intern(strings, image->path, &info.key.path));
	OP_TRY(op_strings_intern(strings, image->id, &info.key.id));
	OP_TRY(op_strings_intern(strings, image->problem, &info.problem));
	OP_TRY(op_strings_intern(strings, image->debuglink, &info.debuglink));
	OP_TRY(op_table_intern(&profile->images, &info, ret));
	if (info.names >= profile->images.items[*ret].names &&
	    (info.names || info.debuglink))
		profile->images.items[*ret] = info;
	return NULL;
}

struct op_error *op_location_add_function(struct op_profile *profile,
					  uint32_t image,
					  const struct op_symbol *function,
					  uint32_t *ret)
{
	struct op_function row = { { image, 0, function->start, function->size,
				     0 } };

	OP_TRY(op_strings_intern(&profile->strings, function->name,
				 &row.key.name));
	return op_table_intern(&profile->functions, &row, ret);
}

struct op_error *op_location_add_frame(struct op_profile *profile,
				       uint32_t image, uint64_t address,
				       const struct op_symbol *function,
				       uint32_t *ret)
{
	struct op_frame frame = { { image, OP_NONE, address } };

	if (function)
		OP_TRY(op_location_add_function(profile, image, function,
						&frame.key.function));
	return op_table_intern(&profile->frames, &frame, ret);
}

struct op_error *op_location_add(struct op_profile *profile,
				 const struct op_location *location,
				 uint32_t *ret)
{
	const struct op_symbol *function = &location->function;
	uint32_t image;

	OP_TRY(op_location_add_image(profile, &location->image, &image));
	return op_location_add_frame(profile, image, location->address,
				     function->name ? function : NULL, ret);
}
