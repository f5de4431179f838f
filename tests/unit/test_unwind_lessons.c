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
	struct {
		unsigned char walk[16];
		struct op_stack_piece pieces[2];
	} got;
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
	ck_assert_uint_eq(op_parts_size(&parts), sizeof(got));
	const struct op_stack_copy copy =
		op_parts_gather(&parts, start, (void *)&got);
	const struct op_stack_view stack = { &copy, 0, got.pieces, 2 };

	ck_assert_mem_eq(got.walk, "wwwwwwwwwwwwwwww", sizeof(got.walk));
	for (uint64_t address = 0x100, byte = 0; address < 0x300; address++) {
		int expected = address / 16 == 0x20 ? 'a' :
			       address / 16 == 0x22 ? 'b' :
						      0;

		ck_assert(op_stack_read(stack, address, 1, &byte) ==
			  !!expected);
		ck_assert(!expected || byte == (uint64_t)expected);
	}
}

TEST(a_word_is_read_only_if_one_piece_holds_all_of_it)
{
	static const uint64_t words[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 };
	const struct op_stack_copy copy = { (const void *)words, SIZE_MAX, 0,
					    sizeof(words), NULL };
	struct op_stack_piece pieces[5];

	for (uint32_t count = 1; count <= OP_COUNT_OF(pieces); count++) {
		const struct op_stack_view stack = { &copy, 0, pieces, count };

		pieces[count - 1] =
			(struct op_stack_piece){ UINT64_C(0x100) * count,
						 16 * (count - 1), 16 };
		for (uint64_t address = 0, word; address < 0x700;
		     address += 4) {
			uint64_t piece = address / 0x100,
				 into = address % 0x100;
			bool is_there = piece && piece <= count && into <= 8;

			ck_assert(op_stack_read(stack, address, 8, &word) ==
				  is_there);
			if (is_there && into % 8 == 0)
				ck_assert_uint_eq(word,
						  2 * (piece - 1) + into / 8);
		}
	}
}
