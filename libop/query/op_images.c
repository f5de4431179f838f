#include "libop/query/op_images.h"

struct op_error *op_used_frames(const struct op_profile *profile, bool callers,
				struct op_numbers *frames)
{
	op_auto(free) bool *stack_seen = calloc(profile->stacks.count + 1, 1);
	op_auto(free) bool *frame_seen = calloc(profile->frames.count + 1, 1);

	if (!stack_seen || !frame_seen)
		return op_error_nomem();
	op_for_each (count, &profile->counts)
		stack_seen[count->key.stack] = true;
	for (size_t i = profile->stacks.count; i--;) {
		const struct op_stack *stack = &profile->stacks.items[i];

		if (!stack_seen[i])
			continue;
		frame_seen[stack->key.frame] = true;
		if (callers && stack->key.caller != OP_NONE)
			stack_seen[stack->key.caller] = true;
	}
	for (size_t i = 0; i < profile->frames.count; i++)
		if (frame_seen[i])
			OP_TRY(op_vector_push(frames, i));
	return NULL;
}

const char *op_image_base_name(const char *path)
{
	return *path == '/' ? strrchr(path, '/') + 1 : path;
}

const char *op_kernel_release(const struct op_profile *profile)
{
	op_string release = 0;

	op_for_each (run, &profile->runs) {
		if (release && run->kernel_release != release)
			return "";
		release = run->kernel_release;
	}
	return op_profile_text(profile, release);
}

bool op_image_vouches(const struct op_image_info *source,
		      const struct op_image_info *image)
{
	return image->key.id && source->key.id == image->key.id &&
	       (!source->key.owner || source->key.owner == image->key.owner);
}

static uint32_t readable_twin(const struct op_profile *profile, uint32_t image)
{
	const struct op_image_info *unread = &profile->images.items[image];

	op_for_each (other, &profile->images)
		if (other->key.kind == OP_IMAGE_FILE &&
		    other->key.path == unread->key.path &&
		    op_image_vouches(other, unread))
			return other - profile->images.items;
	return image;
}

static uint32_t best_named_kernel(const struct op_profile *profile,
				  uint32_t image)
{
	const struct op_image_info *best = NULL;

	op_for_each (other, &profile->images)
		if (other->key.kind == OP_IMAGE_KERNEL &&
		    op_image_vouches(other, &profile->images.items[image]) &&
		    (!best || other->names > best->names))
			best = other;
	return best ? (uint32_t)(best - profile->images.items) : image;
}

uint32_t op_image_principal(const struct op_profile *profile, uint32_t image)
{
	switch (profile->images.items[image].key.kind) {
	case OP_IMAGE_FILE_OFFSETS:
		return readable_twin(profile, image);
	case OP_IMAGE_KERNEL:
		return best_named_kernel(profile, image);
	default:
		return image;
	}
}
