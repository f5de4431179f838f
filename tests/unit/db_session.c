#include "tests/unit/db_session.h"

#include "tests/unit/unit.h"

enum {
	SAMPLES_A_FLUSH = 5
};

struct recording start_recording(void)
{
	struct recording recording = {};

	assert_ok(op_session_dir_lock("db", &recording.dir));
	assert_ok(op_session_writer_open(recording.dir, &recording.writer));
	return recording;
}

void op_drop_recording(struct recording *recording)
{
	op_session_writer_close(op_take(&recording->writer));
	op_session_dir_unlock(op_take(&recording->dir));
}

struct op_error *append_flush(struct recording *recording, int number,
			      bool last)
{
	op_auto(profile) struct op_profile profile = {};
	/* Merging adds these up, which tells a reader how many it has seen. */
	struct op_account one_flush = { .counters[OP_THROTTLES] = 1 };

	model_fill(&profile, number, SAMPLES_A_FLUSH, 0, &(struct tally){});
	OP_TRY(op_vector_push(&profile.accounts, one_flush));
	return op_session_append(recording->writer, &profile, last);
}

void record_flushes(int begin, int end)
{
	op_auto(recording) struct recording recording = start_recording();

	for (int i = begin; i < end; i++)
		assert_ok(append_flush(&recording, i, false));
}

struct tally tally_of_flushes(int begin, int end)
{
	op_auto(profile) struct op_profile unused = {};
	struct tally tally = {};

	for (int i = begin; i < end; i++)
		model_fill(&unused, i, SAMPLES_A_FLUSH, 0, &tally);
	return tally;
}

static struct op_error *visit(void *context, struct op_profile *segment)
{
	struct reading *reading = context;

	model_tally(segment, &reading->tally);
	op_for_each (account, &segment->accounts)
		reading->flushes += (int)account->counters[OP_THROTTLES];
	return NULL;
}

static void note(void *context, const char *message)
{
	struct reading *reading = context;
	size_t used = strlen(reading->messages);

	snprintf(reading->messages + used, sizeof(reading->messages) - used,
		 "%s\n", message);
}

struct op_error *try_read_session(const char *path, struct reading *ret)
{
	struct op_session_reader reader = { .visit = visit,
					    .context = ret,
					    .notifier = { note, ret } };

	*ret = (struct reading){};
	return op_session_read(path, &reader, &ret->summary);
}

struct reading read_session(const char *path)
{
	struct reading reading;

	assert_ok(try_read_session(path, &reading));
	return reading;
}

struct reading assert_session_holds(const char *path, int begin, int end)
{
	struct reading reading = read_session(path);

	ck_assert_str_eq(reading.messages, "");
	ck_assert_int_eq(reading.flushes, end - begin);
	assert_same_tally(reading.tally, tally_of_flushes(begin, end));
	return reading;
}
