/* The tables that the walker in the kernel reads, and the parts that it writes.
 */
#include "libop/perf/op_parts.h"
#include "libop/perf/op_walk_parts.h"
#include "libop/unwind/op_lessons.h"
#include "libutil/op_time.h"
#include "tests/unit/unit.h"

static struct op_taught_rule rules[OP_TAUGHT_RULES];
static struct op_taught_space spaces[OP_TAUGHT_SPACES];
static struct op_walker_cpu cpu;
static const struct op_lessons lessons = { rules, spaces, &cpu };

static void teach(uint64_t place, uint64_t before, uint64_t after, int seconds)
{
	const struct op_lesson lesson = {
		place, before, after, OP_FOR_CALLS, { .kind = OP_RULE_COMPACT }
	};

	op_teach_rule(&lessons, &lesson, seconds * OP_SECOND);
}

static bool knows(uint64_t place)
{
	return op_knows_rule(&lessons, place, OP_FOR_CALLS);
}

TEST(a_rule_is_known_throughout_its_extent_and_nowhere_else)
{
	static const int sizes[] = { 1, 2, 31, 32, 33, 511, 513, 2000 };

	for (size_t i = 0; i < OP_COUNT_OF(sizes); i++) {
		uint64_t start = op_code_place(2 + i, 0x1000 - 7);

		teach(start + sizes[i] / 2, sizes[i] / 2, (sizes[i] + 1) / 2,
		      1);
		for (int at = -600; at < sizes[i] + 600; at++)
			ck_assert(knows(start + at) ==
				  (at >= 0 && at < sizes[i]));
		ck_assert(!op_knows_rule(&lessons, start, OP_FOR_INTERRUPTED));
		ck_assert(!knows(op_code_place(100, (uint32_t)start)));
	}
}

TEST(cold_rules_make_room_and_those_in_use_stay)
{
	enum {
		HOT = 1000,
		ROUNDS = 8
	};

	for (int i = 0; i < HOT; i++)
		teach(op_code_place(2, 64 * i), 0, 1, 0);
	for (int round = 1; round <= ROUNDS; round++) {
		/* As the walker does with each rule that serves it. */
		for (size_t i = 0; i < OP_TAUGHT_RULES; i++)
			if (rules[i].start >> 32 == 2)
				rules[i].used = op_table_time((10 * round + 5) *
							      OP_SECOND);
		for (int i = 0; i < OP_TAUGHT_RULES / 2; i++) {
			teach(op_code_place(2 + round, 64 * i), 0, 1,
			      10 * round);
			ck_assert(knows(op_code_place(2 + round, 64 * i)));
		}
	}
	int oldest_left = 0;

	for (int i = 0; i < HOT; i++) {
		ck_assert(knows(op_code_place(2, 64 * i)));
		oldest_left += knows(op_code_place(3, 64 * i));
	}
	ck_assert_int_lt(oldest_left, HOT / 100);
}

TEST(a_half_written_rule_fails_its_check)
{
	struct op_taught_rule rule = { .start = 5, .size = 1 };

	rule.check = op_rule_check(&rule);
	for (size_t bit = 0; bit < 8 * offsetof(typeof(rule), check); bit++) {
		struct op_taught_rule torn = rule;

		((unsigned char *)&torn)[bit / 8] ^= 1 << bit % 8;
		ck_assert(op_rule_check(&torn) != rule.check);
	}
}

static void map_and_mark(struct op_maps *maps, uint64_t start, const char *path,
			 uint32_t taught_as)
{
	const struct op_mmap_record record = { start, 0x1000, .path = path };

	assert_ok(op_maps_add(maps, &record, 0));
	op_maps_find(maps, start)->backing->taught_as = taught_as;
}

TEST(generated_code_is_joined_but_never_across_a_file)
{
	const struct op_space_id id = { 77, 3 }, other = { 77, 4 };
	op_auto(maps) struct op_maps maps = {};

	for (uint64_t i = 0; i < 500; i++)
		map_and_mark(&maps, 0x10000 * (i + 1),
			     i == 300 ? "/lib" : "//anon",
			     i == 300 ? 0 : OP_GENERATED_CODE);
	op_teach_space(&lessons, id, &maps, 0);
	for (uint64_t i = 0; i < 500; i++)
		ck_assert(op_knows_mapping(&lessons, id, 0x10000 * (i + 1)) ==
			  (i != 300));
	ck_assert(!op_knows_mapping(&lessons, other, 0x10000));
}

static unsigned char memory[1024];
static struct op_ring ring = {
	.data = memory, .size = sizeof(memory), .head = 960, .tail = 960
};

/* A record of the event @id with 16 bytes of @filler. */
static void write_part(uint64_t id, enum op_part_kind kind, uint64_t address,
		       int filler)
{
	struct {
		struct perf_event_header header;
		uint64_t id, ip, task, time;
		struct op_part part;
		unsigned char bytes[16];
	} record = { { PERF_RECORD_SAMPLE, 0, sizeof(record) },
		     id,
		     .part = { 28, kind, address } };

	memset(record.bytes, filler, sizeof(record.bytes));
	for (size_t i = 0; i < sizeof(record); i++)
		memcpy(&memory[ring.head++ % sizeof(memory)],
		       (char *)&record + i, 1);
}

TEST(parts_are_gathered_around_the_wrap_with_holes_and_without_orphans)
{
	unsigned char got[64], expected[64] = {};
	struct op_ring start;

	write_part(7, OP_PART_WALK, 0x100, 'x');
	write_part(7, OP_PART_STACK, 0x100, 'y');
	write_part(7, OP_PART_WALK, 0x200, 'w');
	write_part(7, OP_PART_STACK, 0x200, 'a');
	write_part(7, OP_PART_STACK, 0x220, 'b');
	write_part(7, OP_PART_STACK, 0x100, 'z');
	uint64_t sample = ring.head;

	write_part(8, 0, 0, 0);
	struct op_parts parts = op_parts_skip(&ring, 7, &start);

	ck_assert_uint_eq(ring.tail, sample);
	ck_assert_uint_eq(parts.walk_size + parts.stack_size, sizeof(got));
	memset(got, 0xff, sizeof(got));
	op_parts_gather(&parts, start, ring.tail, got);
	memset(expected, 'w', 16);
	memset(expected + 16, 'a', 16);
	memset(expected + 48, 'b', 16);
	ck_assert_mem_eq(got, expected, sizeof(got));
}

TEST(a_stack_is_read_on_both_sides_of_its_gap_and_never_within)
{
	static const uint64_t words[] = { 10, 11, 12, 13 };
	const struct op_stack_copy copy = { (const void *)words, SIZE_MAX, 0,
					    sizeof(words), NULL };
	const struct op_stack_view stack = { &copy, 0x1ff0, 0x2000, 0x3000 };
	uint64_t word;

	ck_assert(op_stack_read(stack, 0x1ff8, 8, &word) && word == 11);
	ck_assert(op_stack_read(stack, 0x5008, 8, &word) && word == 13);
	for (uint64_t address = 0x1ff9; address < 0x5000; address++)
		ck_assert(!op_stack_read(stack, address, 8, &word));
	ck_assert(!op_stack_read(stack, 0x5010, 8, &word));
}
