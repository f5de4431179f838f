/* Roll-ups and retention. */
#include "libop/db/op_volume.h"
#include "tests/unit/db_history.h"
#include "tests/unit/unit.h"

#define YEAR (365 * OP_DAY)

static const struct op_retention brief = { 20 * OP_MINUTE, 2 * OP_HOUR, OP_DAY,
					   0 };

static const struct op_manifest *manifest_of(const struct history *history)
{
	return &history->recording.writer->manifest;
}

static uint64_t oldest_flush(const struct history *history)
{
	return manifest_of(history)->entries.items[0].first_flush;
}

TEST(every_period_reads_right_at_every_level)
{
	op_auto(history) struct history history = start_history(brief);
	uint64_t seed = 1;

	record(&history, 30, 7 * OP_MINUTE + OP_SECOND);
	history.recording.writer->budget = 0; /* so that plain ones get many */
	record(&history, 70, 13 * OP_SECOND);
	for (int level = 0; level < OP_LEVELS; level++)
		ck_assert_int_gt(count_level(&history, level), 0);
	ck_assert_uint_eq(oldest_flush(&history), 1);
	for (uint32_t i = 0; i < 200; i++) {
		int64_t reach = i % 3 ? 20 * OP_MINUTE : history.time - START;
		int64_t begin =
			history.time - (int64_t)(unit_random(&seed) % reach);
		int64_t length = 1 + (int64_t)(unit_random(&seed) % reach);

		assert_answer_right(
			&history, (struct op_period){ begin, begin + length },
			i % 2 ? FLAT :
				unit_random(&seed) % OP_DIMENSION_CALL_SITES);
	}
	assert_answer_right(&history, OP_ALL_TIME, 0);
	assert_answer_right(&history, OP_ALL_TIME, FLAT);
	assert_answer_right(&history, OP_ALL_TIME, FLAT & ~OP_DIMENSION_TIME);
}

TEST(counts_keep_their_level_for_its_time_and_files_stay_few)
{
	op_auto(history) struct history history =
		start_history((struct op_retention)OP_DEFAULT_RETENTION);

	history.samples = 3;
	record(&history, 35 * 6, 4 * OP_HOUR);
	int64_t now = history.time - 4 * OP_HOUR; /* as of the last flush */

	op_for_each (entry, &manifest_of(&history)->entries) {
		int64_t age = now - entry->period.end;

		ck_assert_int_eq(entry->level == OP_LEVEL_HOURS,
				 age >= 2 * OP_DAY);
		ck_assert_int_eq(entry->level >= OP_LEVEL_MINUTES,
				 age >= OP_HOUR);
	}
	op_auto(answer) struct answer answer = ask(OP_ALL_TIME, 0);

	ck_assert_int_ge(now - answer.summary.held.begin, 31 * OP_DAY);
	ck_assert_int_le(now - answer.summary.held.begin, 32 * OP_DAY);
	ck_assert_int_eq(answer.gap_count, 0);
	ck_assert_uint_le(answer.summary.segments,
			  30 + 4 + 2 * OP_VOLUME_FAN_IN);
	unit_shell("test $(ls " CURRENT " | wc -l) = %u",
		   answer.summary.segments + 1);
	assert_answer_right(&history, OP_ALL_TIME, 0);
}

TEST(without_a_retention_nothing_is_rolled_up_or_deleted_until_there_is_one)
{
	op_auto(history) struct history history =
		start_history((struct op_retention){});

	record(&history, 7, OP_HOUR);
	ck_assert_int_eq(count_level(&history, OP_LEVEL_PLAIN), 7);
	history.retention = brief;
	reboot(&history);
	history.recording.writer->budget = 0;
	record(&history, 1, OP_HOUR);
	ck_assert_uint_eq(oldest_flush(&history), 1);
	ck_assert_int_eq(count_level(&history, OP_LEVEL_PLAIN), 2);
	assert_answer_right(&history, OP_ALL_TIME, 0);
}

TEST(size_limit_costs_detail_first_and_then_the_oldest)
{
	struct op_retention retention = OP_DEFAULT_RETENTION;
	struct op_session_size size = {};

	retention.bytes = 100000;
	op_auto(history) struct history history = start_history(retention);

	history.samples = 100;
	while (!history.count || oldest_flush(&history) == 1) {
		record(&history, 1, 10 * OP_SECOND);
		assert_ok(op_session_size(CURRENT, &size));
		ck_assert_uint_le(size.bytes, retention.bytes);
	}
	ck_assert_uint_gt(size.bytes, retention.bytes * 3 / 4);
	ck_assert_int_gt(count_level(&history, OP_LEVEL_HOURS), 0);
	ck_assert_int_eq(size.held.end, history.time);
	unit_shell("test $(cat " CURRENT "/0* | wc -c) = %d", (int)size.bytes);
	assert_answer_right(&history, OP_ALL_TIME, 0);
}

TEST(wrong_clock_erases_nothing)
{
	static const int64_t steps[] = { 72 * YEAR, -START + OP_DAY, -OP_HOUR };

	for (size_t i = 0; i < 2 * OP_COUNT_OF(steps); i++) {
		unit_shell("rm -rf db");
		op_auto(history) struct history history = start_history(brief);

		for (int round = 0; round < 3; round++) {
			record(&history, 6, 10 * OP_MINUTE);
			history.time +=
				round % 2 ? -steps[i / 2] : steps[i / 2];
			if (i % 2)
				reboot(&history);
		}
		ck_assert_uint_eq(oldest_flush(&history), 1);
		assert_answer_right(&history, OP_ALL_TIME, 0);
		assert_answer_right(
			&history, (struct op_period){ START, START + OP_HOUR },
			FLAT);
	}
}

TEST(note_of_a_run_that_died_ages_nothing)
{
	op_auto(history) struct history history = start_history(brief);
	op_auto(profile) struct op_profile note = {};
	struct op_run dead = { .begin = START,
			       .end = START,
			       .monotonic_begin = OP_SECOND };

	record(&history, 20, OP_HOUR);
	int64_t monotonic = history.monotonic;

	reboot(&history);
	history.monotonic = monotonic;
	assert_ok(op_vector_push(&note.runs, dead));
	assert_ok(op_session_append(history.recording.writer, &note, false));
	record(&history, 2, OP_MINUTE);
	ck_assert_uint_eq(oldest_flush(&history), 1);
}

TEST(samples_from_2099_expire_in_their_turn)
{
	op_auto(history) struct history history = start_history(brief);

	history.time += 72 * YEAR;
	record(&history, 2, OP_HOUR);
	history.time = START;
	record(&history, 28, OP_HOUR);
	op_auto(answer) struct answer answer = ask(OP_ALL_TIME, 0);

	ck_assert_int_eq(answer.summary.held.end, history.time);
}

TEST(history_goes_on_after_its_manifest_is_lost)
{
	op_auto(history) struct history history = start_history(brief);

	record(&history, 10, 15 * OP_MINUTE);
	unit_shell("mkdir old; cp " CURRENT "/0* old");
	record(&history, 20, 15 * OP_MINUTE);
	unit_shell("cp -n old/* " CURRENT "; rm " CURRENT "/manifest");
	assert_answer_right(&history,
			    (struct op_period){ START + OP_HOUR, history.time },
			    0);
	reboot(&history);
	record(&history, 1, 15 * OP_MINUTE);
	ck_assert_uint_eq(oldest_flush(&history), 1);
	assert_answer_right(&history, OP_ALL_TIME, 0);
	record(&history, 24, OP_HOUR);
	ck_assert_uint_gt(oldest_flush(&history), 1);
}

TEST(damaged_volume_holds_up_no_other_and_expires)
{
	static const char *const harms[] = {
		"rm $f",
		"truncate -s 200 $f",
		"printf xx | dd of=$f conv=notrunc status=none",
	};

	for (size_t i = 0; i < OP_COUNT_OF(harms); i++) {
		unit_shell("rm -rf db");
		op_auto(history) struct history history = start_history(brief);
		struct tally rest = {};

		record(&history, 3, OP_HOUR);
		unit_shell("f=" CURRENT
			   "/00000001-00000001.minutes; test -e $f && %s",
			   harms[i]);
		record(&history, 10, OP_HOUR);
		op_auto(answer) struct answer answer = ask(OP_ALL_TIME, 0);

		for (size_t flush = 1; flush < history.count; flush++)
			model_expect(history.flushes[flush], 1, 0, OP_ALL_TIME,
				     &rest);
		ck_assert_uint_eq(answer.tally.samples, rest.samples);
		ck_assert_uint_eq(answer.summary.damaged_samples,
				  answer.summary.held_samples - rest.samples);
		ck_assert_int_eq(answer.gap_count, 1);
		ck_assert_int_eq(answer.gaps[0].cause, OP_GAP_DAMAGED);
		assert_period(answer.gaps[0].period, START, START + OP_HOUR);
		ck_assert_int_gt(count_level(&history, OP_LEVEL_HOURS), 0);
		record(&history, 14, OP_HOUR);
		assert_answer_right(&history, OP_ALL_TIME, 0);
	}
}

TEST(volumes_with_large_heads_are_rolled_up_but_not_merged)
{
	op_auto(history) struct history history = start_history(brief);

	history.recording.writer->heads = (struct op_head_budget){ 100, 100 };
	record(&history, 13, OP_HOUR);
	ck_assert_uint_eq(manifest_of(&history)->entries.count, 13);
	ck_assert_int_eq(count_level(&history, OP_LEVEL_HOURS), 10);
	assert_answer_right(&history, OP_ALL_TIME, 0);
}
