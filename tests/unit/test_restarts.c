#include "libop/collect/op_back_off.h"
#include "libop/collect/op_quarantine.h"
#include "tests/unit/unit.h"

TEST(back_off_doubles_to_its_cap_and_forgives)
{
	struct op_back_off back_off = {};
	int64_t now = 0;

	for (int i = 0; i < 100; i++) {
		int64_t wait = op_back_off_next(&back_off, now);

		ck_assert_int_eq(wait / OP_MILLISECOND, i < 10 ? 5 << i : 4000);
		now += wait + 9 * OP_SECOND;
	}
	ck_assert_int_eq(op_back_off_next(&back_off, now + OP_SECOND),
			 5 * OP_MILLISECOND);
}

TEST(a_kill_bars_a_file_only_the_second_time_in_a_row)
{
	struct op_quarantine quarantine = {};

	ck_assert(!op_quarantine_suspect(&quarantine));
	ck_assert(op_quarantine_enter(&quarantine, "/libc"));
	ck_assert(!op_quarantine_suspect(&quarantine));
	ck_assert(op_quarantine_enter(&quarantine, "/huge"));
	ck_assert(!op_quarantine_suspect(&quarantine));
	ck_assert(op_quarantine_enter(&quarantine, "/huge"));
	ck_assert(op_quarantine_suspect(&quarantine));
	ck_assert_str_eq(quarantine.last_barred, "/huge");
	ck_assert(!op_quarantine_enter(&quarantine, "/huge"));
	ck_assert(op_quarantine_enter(&quarantine, "/libc"));
}
