/* A copy of a history must answer as its original does. */
#include <fcntl.h>
#include <sys/stat.h>

#include "libop/db/op_session_copy.h"
#include "tests/unit/db_history.h"
#include "tests/unit/unit.h"

/* Three hours, with a gap, in segments of every level. */
static void record_hours(struct history *history)
{
	record(history, 80, OP_MINUTE);
	pass_time(history, 20 * OP_MINUTE);
	reboot(history);
	record(history, 80, OP_MINUTE);
	ck_assert_int_gt(count_level(history, OP_LEVEL_HOURS), 0);
	ck_assert_int_gt(count_level(history, OP_LEVEL_MINUTES), 0);
}

static const struct op_retention retention = { .detail = 10 * OP_MINUTE,
					       .minutes = 30 * OP_MINUTE };

static struct op_error *add(void *copy, struct op_profile *segment)
{
	return op_session_copy_add(copy, segment);
}

/* Copy @period, or if that is zeroed the files, and put that in its place. */
static void replace_by_copy(struct op_period period)
{
	ck_assert_int_eq(mkdir("copy", 0700), 0);
	op_auto(fd) int dir = open("copy", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	op_auto(session_copy) struct op_session_copy copy = { .dir = dir };
	const struct op_session_reader reader = { .period = period,
						  .visit = add,
						  .context = &copy };
	struct op_session_summary summary;

	assert_ok(period.end ? op_session_read(CURRENT, &reader, &summary) :
			       op_session_copy_all(&copy, CURRENT));
	assert_ok(op_session_copy_commit(&copy));
	ck_assert_int_eq(rename(CURRENT, "original"), 0);
	ck_assert_int_eq(rename("copy", CURRENT), 0);
}

static uint64_t flushes(const struct answer *answer)
{
	uint64_t sum = 0;

	op_for_each (account, &answer->sum.accounts)
		sum += account->counters[OP_THROTTLES];
	return sum;
}

static void assert_alike(const struct answer *copy,
			 const struct answer *original)
{
	ck_assert_uint_gt(original->tally.samples, 0);
	assert_same_tally(copy->tally, original->tally);
	ck_assert_uint_gt(flushes(original), 0);
	ck_assert_uint_eq(flushes(copy), flushes(original));
	ck_assert_int_eq(copy->summary.resolution,
			 original->summary.resolution);
	ck_assert_uint_eq(copy->summary.merged_away,
			  original->summary.merged_away);
	ck_assert_int_eq(original->gap_count, 1);
	ck_assert_int_eq(copy->gap_count, 1);
	assert_period(copy->gaps[0].period, original->gaps[0].period.begin,
		      original->gaps[0].period.end);
}

static void check_copy(struct op_period period)
{
	op_auto(history) struct history history = start_history(retention);

	record_hours(&history);
	op_auto(answer) struct answer original = ask(period, 0);

	replace_by_copy(period);
	op_auto(answer) struct answer whole = ask((struct op_period){}, 0);
	op_auto(answer) struct answer timed = ask(period, 0);

	assert_alike(&whole, &original);
	assert_alike(&timed, &original);
}

TEST(copied_files_answer_like_the_original)
{
	check_copy((struct op_period){});
}

TEST(copied_period_answers_like_the_original)
{
	check_copy(
		(struct op_period){ START + OP_HOUR, START + 175 * OP_MINUTE });
}
