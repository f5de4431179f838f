#include "libop/query/op_image_files.h"

#include "libop/query/op_images.h"
#include "libop/query/op_naming.h"

bool op_image_may_have_files(const struct op_image_info *image)
{
	return image->key.id &&
	       (op_image_is_file(image) || image->key.kind == OP_IMAGE_VDSO ||
		image->key.kind == OP_IMAGE_KERNEL ||
		image->key.kind == OP_IMAGE_MODULE);
}

/* Mark the stacks that pass through @image. Callers come before callees. */
static void mark_stacks(const struct op_profile *profile, uint32_t image,
			bool unnamed, bool *marks)
{
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct op_stack *stack = &profile->stacks.items[i];
		const struct op_frame *frame =
			&profile->frames.items[stack->key.frame];

		marks[i] = (stack->key.caller != OP_NONE &&
			    marks[stack->key.caller]) ||
			   (frame->key.image == image &&
			    !(unnamed && op_frame_is_named(profile, frame)));
	}
}

bool op_image_matters(const struct op_profile *profile,
		      const struct op_image_info *image, bool unnamed)
{
	op_auto(free) bool *marks = calloc(profile->stacks.count + 1, 1);
	uint64_t total = 0, within = 0;

	if (!marks)
		return false;
	mark_stacks(profile, image - profile->images.items, unnamed, marks);
	op_for_each (count, &profile->counts) {
		total += count->samples;
		if (marks[count->key.stack])
			within += count->samples;
	}
	return within &&
	       100 * (double)within >= OP_PERCENT_THAT_MATTERS * (double)total;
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
		.minor = search->debuginfod &&
			 !op_image_matters(profile, image, false),
	};

	return op_symbols_open(&build, NULL, search, ret);
}

static int richness(const struct op_symbols *symbols)
{
	return 2 * (int)op_symbols_source(symbols) +
	       (op_symbols_binary(symbols) != NULL);
}

static struct op_error *open_local(const struct op_profile *profile,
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

struct op_error *op_image_open_symbols(const struct op_profile *profile,
				       const struct op_image_info *image,
				       const struct op_search *search,
				       struct op_symbols **best)
{
	OP_TRY(open_local(profile, image, search, best));
	if (!search->debuginfod || !op_image_matters(profile, image, true))
		return NULL;
	/* Only the binary tells where its file offsets were loaded. */
	if (image->key.kind == OP_IMAGE_FILE_OFFSETS)
		OP_TRY(op_symbols_need_binary(*best, search));
	return op_symbols_download_names(*best, search);
}
