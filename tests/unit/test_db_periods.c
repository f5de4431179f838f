/* What reading a period tells besides its counts. */
#include "tests/unit/db_history.h"
#include "tests/unit/unit.h"

static const struct op_retention brief = { 20 * OP_MINUTE, 2 * OP_HOUR, OP_DAY,
					   0 };

static struct op_period minutes(int begin, int end)
{
	return (struct op_period){ START + begin * OP_MINUTE,
				   START + end * OP_MINUTE };
}

static void assert_gap(const struct op_gap *gap, enum op_gap_cause cause,
		       struct op_period period)
{
	ck_assert_int_eq(gap->cause, cause);
	assert_period(gap->period, period.begin, period.end);
}

static uint64_t flushes_accounted(const struct answer *answer)
{
	uint64_t flushes = 0;

	op_for_each (account, &answer->sum.accounts)
		flushes += account->counters[OP_THROTTLES];
	return flushes;
}

TEST(gaps_keep_their_times_and_causes_through_roll_ups)
{
	op_auto(history) struct history history = start_history(brief);

	record(&history, 2, OP_MINUTE);
	pass_time(&history, 3 * OP_MINUTE);
	record(&history, 2, OP_MINUTE);
	reboot(&history);
	pass_time(&history, 4 * OP_MINUTE);
	for (int round = 0; round < 12; round++) {
		record(&history, 1, round ? 20 * OP_MINUTE : OP_MINUTE);
		op_auto(answer) struct answer all = ask((struct op_period){},
							FLAT),
					      inside = ask(minutes(3, 4), FLAT);

		ck_assert_int_eq(all.gap_count, 2);
		assert_gap(&all.gaps[0], OP_GAP_INTERRUPTED, minutes(2, 5));
		assert_gap(&all.gaps[1], OP_GAP_NO_RECORDER, minutes(7, 11));
		ck_assert_uint_eq(all.sum.runs.count, 2);
		ck_assert_uint_eq(flushes_accounted(&all), history.count);
		ck_assert_int_eq(inside.gap_count, 1);
		assert_gap(&inside.gaps[0], OP_GAP_INTERRUPTED, minutes(3, 4));
	}
	ck_assert_int_eq(
		history.recording.writer->manifest.entries.items->level,
		OP_LEVEL_HOURS);
}

TEST(flush_across_a_clock_step_hides_no_later_gap)
{
	op_auto(history) struct history history = start_history(brief);
	op_auto(profile) struct op_profile profile = {};

	model_fill_flush(&profile, (struct model_flush){ 1, 50, START });
	record_profile(&history, &profile, 26000 * OP_DAY);
	history.time = START + 10 * OP_MINUTE;
	history.monotonic = 10 * OP_MINUTE;
	record(&history, 1, OP_MINUTE);
	op_auto(answer) struct answer answer = ask(minutes(0, 11), 0);

	ck_assert_int_eq(answer.gap_count, 1);
	assert_period(answer.gaps[0].period, START + 4 * OP_SECOND,
		      START + 10 * OP_MINUTE);
}

TEST(period_is_widened_and_accounted_as_closely_as_it_is_stored)
{
	op_auto(history) struct history history = start_history(brief);
	const struct op_period asked = { START + 91 * OP_SECOND,
					 START + 122 * OP_SECOND };

	record(&history, 20, 10 * OP_SECOND);
	op_auto(answer) struct answer fresh = ask(asked, 0);

	assert_period(fresh.summary.widened, asked.begin, asked.end);
	assert_period(fresh.summary.accounted, START + 90 * OP_SECOND,
		      START + 130 * OP_SECOND);
	ck_assert_uint_eq(flushes_accounted(&fresh), 4);
	ck_assert_uint_eq(fresh.summary.merged_away, 0);
	record(&history, 2, OP_HOUR);
	op_auto(answer) struct answer by_minute = ask(asked, 0);

	assert_period(by_minute.summary.widened, START + OP_MINUTE,
		      START + 3 * OP_MINUTE);
	ck_assert_uint_eq(flushes_accounted(&by_minute), 12);
	ck_assert_int_eq(by_minute.summary.resolution, OP_MINUTE);
	ck_assert(by_minute.summary.merged_away & OP_DIMENSION_CPU);
	record(&history, 3, OP_HOUR);
	op_auto(answer) struct answer by_hour = ask(asked, FLAT);

	assert_period(by_hour.summary.widened, START, START + OP_HOUR);
	ck_assert_uint_eq(flushes_accounted(&by_hour), 21);
}

TEST(period_reads_only_its_own_segments_and_runs)
{
	op_auto(history) struct history history =
		start_history((struct op_retention){});

	record(&history, 8, OP_MINUTE);
	reboot(&history);
	record(&history, 3, OP_MINUTE);
	unit_shell("rm " CURRENT "/00000011-00000011.seg");
	op_auto(answer) struct answer answer = ask(minutes(2, 4), 0);
	const struct op_run *run = answer.sum.runs.items;

	ck_assert_uint_eq(answer.summary.segments, 1);
	ck_assert_uint_eq(answer.summary.damaged_segments, 0);
	ck_assert(!answer.summary.being_written);
	ck_assert_uint_eq(answer.sum.runs.count, 1);
	ck_assert(run->finished);
	assert_period(minutes(2, 4), run->begin, run->end);
	assert_period(answer.summary.held, START, history.time);
}

TEST(hundredths_of_a_second_survive_in_a_volume)
{
	op_auto(history) struct history history = start_history(brief);
	const int64_t tick = 10 * OP_MILLISECOND,
		      spike = START + OP_MINUTE - tick;

	history.recording.writer->budget = 0;
	for (int i = 0; i < 60; i++) {
		op_auto(profile) struct op_profile profile = {};

		model_fill_flush(&profile, (struct model_flush){ 1, 1, 0 });
		profile.resolution = tick;
		profile.counts.items->key.time =
			history.time + 10 * OP_SECOND - tick;
		profile.counts.items->samples = i;
		record_profile(&history, &profile, 10 * OP_SECOND);
	}
	op_auto(answer) struct answer answer =
		ask((struct op_period){ spike, spike + 1 }, 0);

	ck_assert_int_eq(answer.summary.merged_away, OP_DIMENSION_CALL_SITES);
	ck_assert_uint_eq(answer.tally.samples, 5);
	assert_period(answer.summary.widened, spike, spike + tick);
}

/* Every frame holds @ticket if @name is NULL; else one more function redeems
 * it. */
static void record_ticket(struct history *history, uint64_t ticket,
			  const char *name)
{
	op_auto(profile) struct op_profile profile = {};
	struct op_function function = { .key.ticket = ticket };
	uint32_t row = 0;

	model_fill_flush(&profile, (struct model_flush){ 1, 5, history->time });
	assert_ok(
		op_strings_intern(&profile.strings, name, &function.key.name));
	assert_ok(op_table_intern(&profile.functions, &function, &row));
	op_for_each (frame, &profile.frames)
		if (!name)
			*frame = (struct op_frame){ { 0, row,
						      frame->key.address } };
	record_profile(history, &profile, OP_HOUR);
}

TEST(ticket_is_redeemed_from_outside_the_period_at_every_level)
{
	op_auto(history) struct history history = start_history(brief);

	record_ticket(&history, 77, NULL);
	record(&history, 3, OP_HOUR);
	record_ticket(&history, 77, "late");
	for (int round = 0; round < 6; round++) {
		op_auto(answer) struct answer answer =
			ask(minutes(0, 1), round % 2 ? FLAT : 0);
		struct op_profile *sum = &answer.sum;

		assert_ok(op_profile_redeem(sum));
		ck_assert_uint_gt(sum->frames.count, 0);
		op_for_each (frame, &sum->frames) {
			ck_assert_uint_ne(frame->key.function, OP_NONE);
			ck_assert_str_eq(
				op_profile_text(
					sum, sum->functions
						     .items[frame->key.function]
						     .key.name),
				"late");
		}
		record(&history, 1, OP_HOUR);
	}
}
