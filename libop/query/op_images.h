/* op_images.h: how a profile's images relate to each other and to samples. */
#ifndef OP_IMAGES_H
#define OP_IMAGES_H
#include "libop/db/op_profile.h"
#include "libutil/op_text.h"

static inline bool op_image_is_file(const struct op_image_info *image)
{
	return image->key.kind == OP_IMAGE_FILE ||
	       image->key.kind == OP_IMAGE_FILE_OFFSETS;
}

static inline bool op_image_is_kernel(const struct op_image_info *image)
{
	return image->key.kind == OP_IMAGE_KERNEL ||
	       image->key.kind == OP_IMAGE_MODULE ||
	       image->key.kind == OP_IMAGE_KERNEL_CODE;
}

/** The frame that was sampled. */
static inline const struct op_frame *
op_count_frame(const struct op_profile *profile, const struct op_count *count)
{
	uint32_t frame = profile->stacks.items[count->key.stack].key.frame;

	return &profile->frames.items[frame];
}

/** The size of a function that op_expand_inlines() made, which has no bounds.
 */
#define OP_INLINED_SIZE UINT64_MAX

/** If so, its start is the one of its addresses that has most samples. */
static inline bool op_function_is_inlined(const struct op_function *function)
{
	return function->key.size == OP_INLINED_SIZE;
}

/** A number below op_place_count() for the function, or else the image. */
static inline uint32_t op_place_number(const struct op_profile *profile,
				       const struct op_frame *frame)
{
	return frame->key.function == OP_NONE ?
		       frame->key.image :
		       profile->images.count + frame->key.function;
}

static inline size_t op_place_count(const struct op_profile *profile)
{
	return profile->images.count + profile->functions.count;
}

/** Whether @frame lies in a function whose name is known. */
static inline bool op_frame_is_named(const struct op_profile *profile,
				     const struct op_frame *frame)
{
	return frame->key.function != OP_NONE &&
	       profile->functions.items[frame->key.function].key.name;
}

/**
 * The image under which a sample of @task in @image is filed: the task's
 * application if @separation says so, else @image itself.
 */
static inline uint32_t op_owning_image(const struct op_profile *profile,
				       const struct op_task *task,
				       uint32_t image, uint32_t separation)
{
	uint32_t needed = op_image_is_kernel(&profile->images.items[image]) ?
				  OP_SEPARATE_KERNEL :
				  OP_SEPARATE_LIB | OP_SEPARATE_KERNEL;

	return separation & needed && task->key.application != OP_NONE ?
		       task->key.application :
		       image;
}

/**
 * Add to @frames, rising, those that were sampled and with @callers the rest of
 * their stacks. Filtering leaves others in a profile.
 */
struct op_error *op_used_frames(const struct op_profile *profile, bool callers,
				struct op_numbers *frames);

/** The last part of a path; other names stay whole. */
const char *op_image_base_name(const char *path);
/** The kernel release that all runs share, or "". */
const char *op_kernel_release(const struct op_profile *profile);
/** Whether @source is the same build as @image and may be believed about it. */
bool op_image_vouches(const struct op_image_info *source,
		      const struct op_image_info *image);
/**
 * The image whose row shows @image. A file that could not be read at first, or
 * a kernel that was named in two ways, has two entries but is one image.
 */
uint32_t op_image_principal(const struct op_profile *profile, uint32_t image);
#endif
