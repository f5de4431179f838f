#include <fcntl.h>

#include "libop/pt/op_pt_buffers.h"
#include "libop/pt/op_pt_clock.h"
#include "libop/pt/op_pt_flow.h"
#include "libop/pt/op_pt_private.h"
#include "libop/pt/op_pt_x86.h"
#include "tests/unit/unit.h"

enum {
	TRACE_SIZE = 100000
};

static struct op_pt_block scan(const char *code, size_t size, bool is_64_bit)
{
	static uint8_t bytes[OP_PT_BLOCK_BYTES], starts[OP_PT_BLOCK_BYTES + 1];
	struct op_pt_block block = { .size = size,
				     .is_64_bit = is_64_bit,
				     .bytes = memcpy(bytes, code, size),
				     .starts = starts };
	struct op_pt_x86 *x86 = NULL;

	assert_ok(op_pt_x86_create(&x86));
	op_pt_x86_scan(x86, &block);
	op_pt_x86_destroy(x86);
	return block;
}

TEST(a_block_ends_with_its_first_branch)
{
#define CODE(text) text "\x90", sizeof(text)
	static const struct {
		const char *code;
		size_t size;
		enum op_pt_exit exit;
		int32_t displacement;
	} cases[] = {
		{ CODE("\x90\x75\xfd"), OP_PT_EXIT_CONDITIONAL, -3 },
		{ CODE("\x90\x3e\x0f\x84\x00\x01\x00\x00"),
		  OP_PT_EXIT_CONDITIONAL, 256 },
		{ CODE("\x90\x67\xe3\x05"), OP_PT_EXIT_CONDITIONAL, 5 },
		{ CODE("\x90\xf2\xe9\x00\x00\x00\x80"), OP_PT_EXIT_JUMP,
		  INT32_MIN },
		{ CODE("\x90\x66\x66\x48\xe8\xf0\xff\xff\xff"), OP_PT_EXIT_CALL,
		  -16 },
		{ CODE("\x90\xe8\x00\x00\x00\x00"), OP_PT_EXIT_JUMP, 0 },
		{ CODE("\x90\x41\xff\x54\x24\x08"), OP_PT_EXIT_CALL, 0 },
		{ CODE("\x90\xf3\xc3"), OP_PT_EXIT_RETURN, 0 },
		{ CODE("\x90\x0f\x05"), OP_PT_EXIT_FAR_CALL, 0 },
		{ CODE("\x90\x48\xcf"), OP_PT_EXIT_FAR_RETURN, 0 },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		struct op_pt_block block =
			scan(cases[i].code, cases[i].size, true);

		ck_assert_uint_eq(block.count, 2);
		ck_assert_uint_eq(block.size, cases[i].size - 1);
		ck_assert_uint_eq(block.exit, cases[i].exit);
		ck_assert_int_eq(block.displacement, cases[i].displacement);
	}
}

TEST(an_instruction_that_is_cut_off_is_left_out)
{
	ck_assert_uint_eq(scan("\x90\xb8\x01\x00", 4, true).size, 1);
	ck_assert_uint_eq(scan("\xe8\x01", 2, true).count, 0);
	ck_assert_uint_eq(scan("\x40\x90", 2, true).count, 1);
	ck_assert_uint_eq(scan("\x40\x90", 2, false).count, 2);
}

TEST(a_time_stamp_gets_its_highest_byte_from_the_reference)
{
	const struct op_perf_time_conversion half = { .shift = 31,
						      .multiplier = 1 << 30,
						      .zero = 7 };
	const uint64_t wrap = UINT64_C(1) << 56;

	ck_assert_int_eq(op_pt_time(&half, 1000, 0), 507);
	ck_assert_int_eq(op_pt_time(&half, 1000, wrap + 5000), wrap / 2 + 507);
	ck_assert_int_eq(op_pt_time(&half, wrap - 1000, wrap + 5000),
			 wrap / 2 - 493);
}

/* Random packets, with a PSB at the start and then now and again. */
static void make_trace(uint8_t *trace, uint64_t *seed)
{
	for (size_t i = 0; i < TRACE_SIZE; i++)
		trace[i] = unit_random(seed) | 4;
	for (size_t at = 0; at + 100 < TRACE_SIZE;
	     at += 50 + unit_random(seed) % 3000)
		for (size_t i = 0; i < OP_PT_PSB_SIZE; i++)
			trace[at + i] = i % 2 ? 0x82 : 2;
}

/* Each piece starts up to @overlap before the end of the last, and is padded.
 */
static void save_pieces(const uint8_t *trace, size_t overlap, uint64_t *seed,
			struct op_pt_buffers *buffers)
{
	op_auto(vector) struct op_buffer file = {};

	for (size_t end = 0; end < TRACE_SIZE;) {
		size_t begin = end - OP_MIN(end, overlap);

		end += 1 + unit_random(seed) % 20000;
		end = OP_MIN(end, (size_t)TRACE_SIZE);
		size_t padding = end < TRACE_SIZE ? (begin - end) % 8 : 0;
		const struct op_perf_aux aux = { .file_offset = file.count,
						 .size = end - begin + padding,
						 .trace_offset = begin };

		assert_ok(op_buffer_append(&file, trace + begin, end - begin));
		assert_ok(op_buffer_append(&file, (char[8]){}, padding));
		assert_ok(op_pt_buffers_add(buffers, &aux));
	}
	unit_write_file("pieces", file.items, file.count);
}

static void assert_whole(const struct op_pt_buffers *buffers,
			 const uint8_t *trace)
{
	const struct op_pt_buffer *buffer = buffers->all.items;
	struct op_pt_stretch stretch = {};
	struct op_pt_cursor cursor = {};
	size_t at = 0;

	for (; cursor.piece < buffer->pieces.count; at += stretch.size) {
		assert_ok(op_pt_buffer_read(buffer, buffers->fd, &cursor,
					    &stretch));
		ck_assert_uint_eq(stretch.gap, OP_PT_GAP_NONE);
		ck_assert_uint_eq(op_pt_find_psb(&stretch.bytes, 0), 0);
		ck_assert_uint_le(at + stretch.bytes.count, TRACE_SIZE);
		ck_assert_mem_eq(stretch.bytes.items, trace + at,
				 stretch.bytes.count);
		ck_assert_uint_lt(stretch.size, 12000);
	}
	ck_assert_uint_eq(at, TRACE_SIZE);
	op_vector_clear(&stretch.bytes);
}

TEST(pieces_and_snapshots_join_into_the_trace_that_they_were_cut_from)
{
	static uint8_t trace[TRACE_SIZE];
	uint64_t seed = 1;

	for (int turn = 0; turn < 60; turn++) {
		size_t overlap =
			turn % 2 ? 3200 + unit_random(&seed) % 30000 : 0;
		struct op_pt_buffers buffers = {};

		make_trace(trace, &seed);
		save_pieces(trace, overlap, &seed, &buffers);
		op_auto(fd) int fd = open("pieces", O_RDONLY | O_CLOEXEC);

		assert_ok(op_pt_buffers_finish(&buffers, fd, overlap));
		assert_whole(&buffers, trace);
		op_pt_buffers_clear(&buffers);
	}
}

TEST(more_open_events_than_the_decoder_holds_cost_one_period)
{
#define FOUR(packet) packet packet packet packet
#define PSB FOUR("\x02\x82\x02\x82") "\x02\x23"
	/* Each change of mode waits for an address, and so does the enabling.
	 */
	static const char packets[] =
		PSB FOUR(FOUR("\x99\x01\x99\x01")) "\x31\x00\x10" PSB
						   "\x02\xf3";
	struct op_pt_trace trace = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct op_pt_flow flow = { .trace = &trace,
				   .stretch.size = sizeof(packets) - 1 };
	op_auto(vector) struct op_numbers gaps = {};

	pt_config_init(&trace.setup.config);
	assert_ok(op_buffer_append(&flow.stretch.bytes, packets,
				   flow.stretch.size));
	assert_ok(op_pt_flow_run(&flow, NULL));
	op_for_each (step, &flow.steps)
		if (step->kind == OP_PT_GAP)
			assert_ok(op_vector_push(&gaps, step->count));
	ck_assert_uint_eq(gaps.count, 2);
	ck_assert_uint_eq(gaps.items[0], OP_PT_GAP_DAMAGE);
	ck_assert_uint_eq(gaps.items[1], OP_PT_GAP_OVERFLOW);
	op_pt_flow_clear(&flow);
	op_pt_history_clear(&trace.history);
}
