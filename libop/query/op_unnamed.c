#include "libop/query/op_unnamed.h"

#include "libop/query/op_explain.h"
#include "libop/query/op_images.h"

struct op_error *op_unnamed_add(struct op_unnamed_tally *tally,
				struct op_unnamed_image rest,
				const struct op_symbols *symbols)
{
	const struct op_image_info *image =
		&tally->profile->images.items[rest.image];
	struct op_unnamed *list = tally->list;

	if (!op_unnamed_is_listed(tally, rest))
		return NULL;
	rest.image = op_image_principal(tally->profile, rest.image);
	op_for_each (listed, list)
		if (listed->image == rest.image) {
			listed->samples += rest.samples;
			listed->percent += rest.percent;
			return NULL;
		}
	OP_TRY(op_vector_reserve(list, 1));
	rest.why = op_explain_unnamed(tally->profile, image, symbols);
	list->items[list->count++] = rest;
	return NULL;
}

struct op_error *op_unnamed_add_range(struct op_unnamed_tally *tally,
				      struct op_unnamed_image rest)
{
	struct op_unnamed_ranges first = {
		.key = tally->listed_from > 0 ?
			       tally->profile->images.items[rest.image]
				       .problem :
			       rest.image
	};
	uint32_t at = 0;

	if (!rest.samples)
		return NULL;
	OP_TRY(op_table_intern(&tally->ranges, &first, &at));
	struct op_unnamed_ranges *ranges = &tally->ranges.items[at];

	ranges->count++;
	ranges->sum.samples += rest.samples;
	ranges->sum.percent += rest.percent;
	if (rest.samples > ranges->most) {
		ranges->most = rest.samples;
		ranges->sum.image = rest.image;
	}
	return NULL;
}

static int by_falling_samples(const void *left, const void *right)
{
	const struct op_unnamed_image *a = left, *b = right;

	return OP_COMPARE(b->samples, a->samples) ?:
		       OP_COMPARE(a->image, b->image);
}

struct op_error *op_unnamed_finish(struct op_unnamed_tally *tally)
{
	struct op_unnamed *list = tally->list;

	op_for_each (ranges, &tally->ranges) {
		if (!op_unnamed_is_listed(tally, ranges->sum))
			continue;
		OP_TRY(op_vector_reserve(list, 1));
		ranges->sum.why = op_explain_anonymous(
			tally->profile,
			&tally->profile->images.items[ranges->sum.image],
			ranges->count - 1);
		list->items[list->count++] = ranges->sum;
	}
	op_vector_sort(list, by_falling_samples);
	return NULL;
}

void op_unnamed_clear(struct op_unnamed *unnamed)
{
	op_for_each (image, unnamed)
		op_error_destroy(image->why);
	op_vector_clear(unnamed);
}
