#include "tests/unit/db_history.h"

#include "tests/unit/unit.h"

struct history start_history(struct op_retention retention)
{
	struct history history = { .retention = retention,
				   .time = START,
				   .samples = 20 };

	reboot(&history);
	return history;
}

void op_drop_history(struct history *history)
{
	op_drop_recording(&history->recording);
}

void reboot(struct history *history)
{
	op_drop_recording(&history->recording);
	history->recording = start_recording();
	op_session_writer_retain(history->recording.writer,
				 &history->retention);
	history->monotonic = OP_SECOND;
	history->run++;
}

void pass_time(struct history *history, int64_t duration)
{
	history->time += duration;
	history->monotonic += duration;
}

void record_profile(struct history *history, struct op_profile *profile,
		    int64_t length)
{
	/* Merging adds these up, which tells a reader how many it has seen. */
	struct op_account one_flush = { .counters[OP_THROTTLES] = 1 };
	struct op_run *run = profile->runs.items;

	run->key.id[0] = history->run;
	run->begin = history->time;
	run->monotonic_begin = history->monotonic;
	pass_time(history, length);
	run->end = history->time;
	assert_ok(op_vector_push(&profile->accounts, one_flush));
	assert_ok(op_session_append(history->recording.writer, profile, false));
	ck_assert_uint_lt(++history->count, MAX_FLUSHES);
}

void record(struct history *history, int flushes, int64_t length)
{
	while (flushes--) {
		op_auto(profile) struct op_profile profile = {};
		struct model_flush flush = { history->count + 1,
					     history->samples, history->time };

		history->flushes[history->count] = flush;
		model_fill_flush(&profile, flush);
		record_profile(history, &profile, length);
	}
}

int count_level(const struct history *history, enum op_level level)
{
	int count = 0;

	op_for_each (entry, &history->recording.writer->manifest.entries)
		count += entry->level == level;
	return count;
}

struct asking {
	struct answer answer;
	uint32_t unwanted;
};

/* A reader may keep what is unwanted, so we sum over it before we compare. */
static struct op_error *visit(void *context, struct op_profile *segment)
{
	struct asking *asking = context;
	op_auto(profile) struct op_profile summed = {};

	OP_TRY(op_profile_merge(&summed, segment, asking->unwanted));
	model_tally(&summed, &asking->answer.tally);
	asking->answer.pieces++;
	return op_profile_merge(&asking->answer.sum, segment, asking->unwanted);
}

static struct op_error *note_gap(void *context, const struct op_gap *gap)
{
	struct answer *answer = &((struct asking *)context)->answer;

	ck_assert_int_lt(answer->gap_count, MAX_GAPS);
	answer->gaps[answer->gap_count++] = *gap;
	return NULL;
}

struct answer ask(struct op_period period, uint32_t unwanted)
{
	struct asking asking = { .unwanted = unwanted };
	const struct op_session_reader reader = {
		.period = period,
		.unwanted = unwanted,
		.visit = visit,
		.gap = note_gap,
		.context = &asking,
	};

	assert_ok(op_session_read(CURRENT, &reader, &asking.answer.summary));
	return asking.answer;
}

void op_drop_answer(struct answer *answer)
{
	op_profile_clear(&answer->sum);
}

void assert_answer_right(const struct history *history, struct op_period period,
			 uint32_t unwanted)
{
	static const int64_t resolutions[OP_LEVELS] = { OP_SECOND, OP_SECOND,
							OP_MINUTE, OP_HOUR };
	static const uint32_t lost[OP_LEVELS] = { 0, OP_DIMENSION_CALL_SITES,
						  OP_DIMENSION_CPU |
							  OP_DIMENSION_TID,
						  OP_DIMENSION_TGID };
	op_auto(answer) struct answer answer = ask(period, unwanted);
	struct tally expected = {};

	op_for_each (entry, &history->recording.writer->manifest.entries) {
		uint32_t away = unwanted;

		for (unsigned int level = 0; level <= entry->level; level++)
			away |= lost[level];
		for (size_t i = entry->first_flush; i <= entry->last_flush; i++)
			model_expect(history->flushes[i - 1],
				     resolutions[entry->level], away, period,
				     &expected);
	}
	assert_same_tally(answer.tally, expected);
}

void assert_period(struct op_period found, int64_t begin, int64_t end)
{
	ck_assert_int_eq(found.begin, begin);
	ck_assert_int_eq(found.end, end);
}
