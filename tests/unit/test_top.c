/* The parts of optop that need no terminal. */
#include <locale.h>
#include <sys/socket.h>
#include <wctype.h>

#include "libop/query/op_images.h"
#include "pp/top/top_cells.h"
#include "pp/top/top_forget.h"
#include "pp/top/top_rows.h"
#include "pp/top/top_window.h"
#include "pp/top/top_wire.h"
#include "tests/unit/unit.h"

static struct top_cells cells;

static bool shows(const char *text, size_t skip, size_t width,
		  const wchar_t *expected)
{
	top_cells_fill(&cells, text, skip, width);
	return !wcscmp(cells.text, expected);
}

TEST(text_is_cut_by_cells_and_escaped_where_it_could_steer)
{
	ck_assert(setlocale(LC_CTYPE, "C.UTF-8"));
	ck_assert(shows("abc", 0, 3, L"abc"));
	ck_assert(shows("abcd", 0, 3, L"ab>"));
	ck_assert(shows("漢字漢", 0, 4, L"漢 >"));
	ck_assert(shows("漢字漢", 1, 9, L" 字漢"));
	ck_assert(shows("e\u0301", 0, 1, L"e\u0301"));
	ck_assert(shows("\u0301", 0, 9, L"\\xcc\\x81"));
	ck_assert(shows("\033[m\xff", 0, 20, L"\\x1b[m\\xff"));
	ck_assert(shows("a\u200bb", 0, 20, L"a\\xe2\\x80\\x8bb"));
	ck_assert(setlocale(LC_CTYPE, "C"));
	ck_assert(shows("é", 0, 20, L"\\xc3\\xa9"));
}

TEST(no_text_overflows_its_cells_or_holds_a_control)
{
	static const char *const parts[] = { "a",    "漢",   "\u0301", "\033",
					     "\xc2", "\x9b", "\t",     "\xf0" };
	uint64_t state = 6;

	ck_assert(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 3000; round++) {
		size_t width = unit_random(&state) % 30;
		char text[128] = "", *end = text;

		for (int left = unit_random(&state) % 24; left; left--)
			end = stpcpy(end, parts[unit_random(&state) % 8]);
		top_cells_fill(&cells, text, unit_random(&state) % 5, width);
		ck_assert_int_eq(wcswidth(cells.text, cells.length),
				 cells.width);
		ck_assert_uint_le(cells.width, width);
	}
	ck_assert(setlocale(LC_CTYPE, "C"));
}

/* Show one row for each letter of @names, in that order. */
static void show(struct top_rows *rows, struct top_cursor *cursor,
		 const char *names)
{
	op_auto(rows) struct top_rows fresh = {};

	for (; *names; names++)
		assert_ok(top_rows_add(
			&fresh,
			(struct top_row){ *names, *names, .self = { 1, 1 } },
			"", (char[]){ *names, 0 }));
	assert_ok(top_rows_replace(rows, &fresh, cursor));
}

TEST(the_cursor_stays_on_its_row_even_when_that_has_gone)
{
	op_auto(rows) struct top_rows rows = {};
	struct top_cursor cursor = {};

	show(&rows, &cursor, "abc");
	show(&rows, &cursor, "bca");
	ck_assert_uint_eq(cursor.at, 0);
	top_cursor_move(&cursor, &rows, 1);
	show(&rows, &cursor, "abdc");
	ck_assert_uint_eq(cursor.at, 3);
	show(&rows, &cursor, "ab");
	ck_assert_uint_eq(cursor.at, 2);
	ck_assert_str_eq(top_row_text(&rows, rows.list.items[2].name), "c");
	ck_assert_uint_eq(rows.list.items[2].self.samples, 0);
	show(&rows, &cursor, "cab");
	ck_assert_uint_eq(cursor.at, 0);
	ck_assert_uint_eq(rows.list.count, 3);
}

enum {
	HOT_SAMPLES = 1000,
	RARE_STACKS = 200,
	PERIOD = 7,
};

static void add_stack(struct op_profile *flush, uint64_t caller, uint64_t leaf,
		      uint32_t tgid, uint64_t samples)
{
	struct op_task task = { { 0, OP_NONE, tgid, tgid, 0, 0 } };
	struct op_count count = { { .stack = OP_NONE },
				  samples,
				  samples * PERIOD };
	const uint64_t addresses[] = { caller, leaf };

	for (int i = 0; i < 2; i++) {
		struct op_frame frame = { { 0, OP_NONE, addresses[i] } };
		struct op_stack stack = { { count.key.stack, 0 } };

		assert_ok(op_table_intern(&flush->frames, &frame,
					  &stack.key.frame));
		assert_ok(op_table_intern(&flush->stacks, &stack,
					  &count.key.stack));
	}
	assert_ok(op_table_intern(&flush->tasks, &task, &count.key.task));
	assert_ok(op_profile_count(flush, &count));
}

/* Address 1 is hot; all else, like the processes, is new in each second. */
static void add_second(struct top_window *window, int64_t second)
{
	op_auto(profile) struct op_profile flush = { .resolution = 1 };

	assert_ok(op_vector_push(
		&flush.runs,
		(struct op_run){ .end = 1, .monotonic_begin = second }));
	assert_ok(op_vector_push(&flush.events, (struct op_event_info){}));
	assert_ok(op_vector_push(&flush.images, (struct op_image_info){}));
	add_stack(&flush, 2, 1, 1, HOT_SAMPLES);
	for (uint32_t i = 0; i < RARE_STACKS; i++) {
		uint32_t unique = 10 + second * RARE_STACKS + i;

		add_stack(&flush, unique, unique, unique, 1);
	}
	assert_ok(top_window_add(window, &flush));
}

static void assert_seconds(const struct top_window *window, bool everything,
			   uint64_t seconds)
{
	struct top_slice sum = {};
	struct op_tally all = {};
	uint64_t hot = 0;

	assert_ok(top_window_read(window, everything, UINT32_MAX, &sum));
	op_for_each (count, &sum.profile.counts) {
		op_tally_add(&all, (struct op_tally){ count->samples,
						      count->weight });
		if (op_count_frame(&sum.profile, count)->key.address == 1 &&
		    sum.profile.tasks.items[count->key.task].key.tgid == 1)
			hot += count->samples;
	}
	ck_assert_uint_eq(hot, seconds * HOT_SAMPLES);
	ck_assert_uint_eq(all.samples, seconds * (HOT_SAMPLES + RARE_STACKS));
	ck_assert_uint_eq(all.weight, all.samples * PERIOD);
	ck_assert_int_eq(sum.end - sum.begin, seconds);
	op_profile_clear(&sum.profile);
}

TEST(an_endless_recording_stays_in_its_budget_and_keeps_its_totals)
{
	struct top_window window = { .budget = 100 << 10 };

	for (int second = 0; second < 300; second++) {
		add_second(&window, second);
		ck_assert_uint_le(op_profile_bytes(&window.sum.profile),
				  window.budget);
		ck_assert_uint_lt(window.slices.count, 10);
	}
	assert_seconds(&window, true, 300);
	top_window_expire(&window, 299);
	assert_seconds(&window, false, 2);
	top_window_clear(&window);
}

TEST(a_flush_that_broke_off_is_skipped_and_the_next_arrives_whole)
{
	static unsigned char bytes[2 * TOP_PACKET_BYTES + 5], lost[1 << 16];
	static struct top_inbox inbox;
	const struct op_buffer flush = { bytes, sizeof(bytes), 0 };
	enum top_message_kind kind;
	uint64_t state = 1;
	int ends[2];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = unit_random(&state);
	ck_assert(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	assert_ok(top_send_segment(ends[1], &flush));
	ck_assert_int_gt(recv(ends[0], lost, sizeof(lost), 0), 0);
	top_send_text(ends[1], TOP_NOTE, "note %d", 1);
	assert_ok(top_send_segment(ends[1], &flush));
	close(ends[1]);

	assert_ok(top_receive(ends[0], &inbox, &kind));
	ck_assert_int_eq(kind, TOP_NOTE);
	ck_assert_str_eq(inbox.text, "note 1");
	assert_ok(top_receive(ends[0], &inbox, &kind));
	ck_assert_int_eq(kind, TOP_SEGMENT);
	ck_assert_uint_eq(inbox.segment.count, sizeof(bytes));
	ck_assert_mem_eq(inbox.segment.items, bytes, sizeof(bytes));
	assert_ok(top_receive(ends[0], &inbox, &kind));
	ck_assert_int_eq(kind, TOP_CLOSED);
	op_vector_clear(&inbox.segment);
	close(ends[0]);
}
