#include "libop/query/op_image_files.h"

#include "libop/query/op_images.h"

bool op_image_may_have_files(const struct op_image_info *image)
{
	return image->key.id &&
	       (op_image_is_file(image) || image->key.kind == OP_IMAGE_VDSO ||
		image->key.kind == OP_IMAGE_KERNEL ||
		image->key.kind == OP_IMAGE_MODULE);
}

/* Search for the files of @image as if it had been at @path. */
static struct op_error *open_at(const struct op_profile *profile,
				const struct op_image_info *image,
				const struct op_search *search, op_string path,
				struct op_symbols **ret)
{
	const struct op_build build = {
		.code = image->key.kind == OP_IMAGE_KERNEL ? OP_CODE_KERNEL :
			image->key.kind == OP_IMAGE_MODULE ? OP_CODE_MODULE :
							     OP_CODE_USER,
		.path = op_profile_text(profile, path),
		.id = op_profile_text(profile, image->key.id),
		.debuglink = op_profile_text(profile, image->debuglink),
		.debuglink_crc = image->debuglink_crc,
		.kernel_release = op_kernel_release(profile),
		.owner = image->key.owner,
		.has_exported = image->names == OP_NAMES_EXPORTED,
	};

	return op_symbols_open(&build, NULL, search, ret);
}

static int richness(const struct op_symbols *symbols)
{
	return 2 * (int)op_symbols_source(symbols) +
	       (op_symbols_binary(symbols) != NULL);
}

struct op_error *op_image_open_symbols(const struct op_profile *profile,
				       const struct op_image_info *image,
				       const struct op_search *search,
				       struct op_symbols **best)
{
	OP_TRY(open_at(profile, image, search, image->key.path, best));
	op_for_each (other, &profile->images) {
		op_auto(symbols) struct op_symbols *symbols = NULL;

		if (op_symbols_source(*best) == OP_SOURCE_COMPLETE &&
		    op_symbols_binary(*best))
			break;
		if (other->key.path == image->key.path ||
		    !op_image_is_file(other) ||
		    !op_image_vouches(other, image) ||
		    (op_symbols_binary(*best) &&
		     other->names < OP_NAMES_COMPLETE))
			continue;
		OP_TRY(open_at(profile, image, search, other->key.path,
			       &symbols));
		if (richness(symbols) > richness(*best)) {
			op_symbols_close(*best);
			*best = op_take(&symbols);
		}
	}
	return NULL;
}
