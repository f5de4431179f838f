#include "libop/query/op_grain.h"
#include "tests/unit/unit.h"

enum {
	NAMED,
	NAMELESS,
	AWAITING_NAME,
	FRAMES = 8
};

/* Each has a stack and a count with its number. */
static const struct op_frame frames[FRAMES] = {
	{ { 0, NAMED, 1 } },	     { { 0, NAMED, 2 } },
	{ { 0, NAMELESS, 3 } },	     { { 0, NAMELESS, 4 } },
	{ { 1, OP_NONE, 5 } },	     { { 1, OP_NONE, 6 } },
	{ { 1, AWAITING_NAME, 7 } }, { { 1, AWAITING_NAME, 8 } },
};

static void fill(struct op_profile *segment)
{
	struct op_function functions[3] = { [AWAITING_NAME].key = {
						    .image = 1, .ticket = 1 } };

	assert_ok(op_strings_intern(&segment->strings, "main",
				    &functions[NAMED].key.name));
	for (size_t i = 0; i < OP_COUNT_OF(functions); i++)
		assert_ok(op_vector_push(&segment->functions, functions[i]));
	for (int i = 0; i < 2; i++)
		assert_ok(op_vector_push(&segment->images,
					 (struct op_image_info){}));
	for (uint32_t i = 0; i < FRAMES; i++) {
		assert_ok(op_vector_push(&segment->frames, frames[i]));
		assert_ok(op_vector_push(&segment->stacks,
					 (struct op_stack){ { OP_NONE, i } }));
		assert_ok(op_vector_push(&segment->counts,
					 (struct op_count){ .key.stack = i }));
	}
}

static void assert_stacks(enum op_grain grain, const char *expected)
{
	op_auto(profile) struct op_profile segment = {};
	char found[FRAMES + 1] = "";

	fill(&segment);
	assert_ok(op_coarsen_places(&segment, grain));
	for (size_t i = 0; i < FRAMES; i++)
		found[i] = (char)('0' + segment.counts.items[i].key.stack);
	ck_assert_str_eq(found, expected);
}

TEST(places_are_joined_only_where_no_later_name_can_part_them)
{
	assert_stacks(OP_GRAIN_ADDRESSES, "01234567");
	assert_stacks(OP_GRAIN_UNNAMED, "00234567");
	assert_stacks(OP_GRAIN_IMAGES, "00004467");
	assert_stacks(OP_GRAIN_TOTALS, "00000000");
}
