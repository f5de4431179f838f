#include "libop/image/op_functions.h"
#include "tests/unit/unit.h"

enum {
	RANGES = 24,
	SPACE = 300
};

static uint64_t no_limit(void *context, const struct op_indexed_function *label)
{
	(void)context, (void)label;
	return UINT64_MAX;
}

static bool covers(const struct op_indexed_function *range, uint64_t address)
{
	return address >= range->start &&
	       address < range->start + range->range.size;
}

static bool in_a_function(const struct op_indexed_function *ranges,
			  uint64_t address)
{
	for (int i = 0; i < RANGES; i++)
		if (ranges[i].range.kind == OP_RANGE_FUNCTION &&
		    covers(&ranges[i], address))
			return true;
	return false;
}

/* The rules, one address at a time. Size 0 if nothing holds @address. */
static struct op_indexed_function
by_the_rules(const struct op_indexed_function *ranges, uint64_t address)
{
	struct op_indexed_function best = {};

	for (int i = 0; i < RANGES; i++) {
		struct op_indexed_function range = ranges[i];
		bool is_label = range.range.kind == OP_RANGE_LABEL;

		if (range.range.kind == OP_RANGE_BOUNDARY ||
		    (is_label && in_a_function(ranges, range.start)))
			continue;
		for (int j = 0; is_label && j < RANGES; j++)
			if (ranges[j].start > range.start &&
			    covers(&range, ranges[j].start))
				range.range.size =
					ranges[j].start - range.start;
		if (covers(&range, address) &&
		    (!best.range.size || range.start > best.start ||
		     (range.start == best.start &&
		      range.range.size < best.range.size)))
			best = range;
	}
	return best;
}

static void check_random_ranges(uint64_t *seed)
{
	struct op_functions functions = {};
	struct op_indexed_function ranges[RANGES];

	assert_ok(op_functions_reserve(&functions, RANGES));
	for (int i = 0; i < RANGES; i++) {
		ranges[i] = (struct op_indexed_function){
			.start = unit_random(seed) % (SPACE / 4) * 4
		};
		ranges[i].range.size = 1 + unit_random(seed) % 60;
		ranges[i].range.kind = unit_random(seed) % 3;
		op_functions_add(&functions, ranges[i].start, ranges[i].range);
	}
	assert_ok(op_functions_finish(
		&functions, (struct op_label_filter){ .reach = no_limit }));
	for (uint64_t address = 0; address < SPACE + 64; address++) {
		struct op_indexed_function expected =
			by_the_rules(ranges, address);
		struct op_indexed_function *found =
			op_functions_find(&functions, address) ?:
				&(struct op_indexed_function){};

		if (found->start != expected.start ||
		    found->range.size != expected.range.size)
			ck_abort_msg("wrong function at %d", (int)address);
	}
	op_functions_clear(&functions);
}

TEST(nested_and_overlapping_ranges_give_the_innermost)
{
	uint64_t seed = 1;

	for (int round = 0; round < 300; round++)
		check_random_ranges(&seed);
}
