#include "libop/query/op_grain.h"

#include "libop/query/op_images.h"

/* A name that comes late moves generated code to its compiler's image. */
static bool may_change_image(const struct op_profile *segment,
			     const struct op_frame *frame)
{
	return frame->key.function != OP_NONE &&
	       segment->functions.items[frame->key.function].key.ticket;
}

/* A row of functions or of images, or OP_NONE for a place of its own. */
static uint32_t place_of(const struct op_profile *segment,
			 const struct op_count *count, enum op_grain grain)
{
	if (grain == OP_GRAIN_TOTALS)
		return 0;
	const struct op_frame *frame = op_count_frame(segment, count);

	if (grain == OP_GRAIN_IMAGES)
		return may_change_image(segment, frame) ? OP_NONE :
							  frame->key.image;
	return op_frame_is_named(segment, frame) ? frame->key.function :
						   OP_NONE;
}

struct op_error *op_coarsen_places(struct op_profile *segment,
				   enum op_grain grain)
{
	if (grain == OP_GRAIN_ADDRESSES)
		return NULL;
	/* For each place, its first stack plus one. */
	op_auto(free) uint32_t *stacks = calloc(
		OP_MAX(segment->functions.count, segment->images.count) + 1,
		sizeof(*stacks));

	if (!stacks)
		return op_error_nomem();
	op_for_each (count, &segment->counts) {
		uint32_t place = place_of(segment, count, grain);

		if (place == OP_NONE)
			continue;
		stacks[place] = stacks[place] ?: count->key.stack + 1;
		count->key.stack = stacks[place] - 1;
	}
	op_table_reindex(&segment->counts);
	return NULL;
}
