/* Sessions under races, kills and failing writes. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/unit/db_session.h"
#include "tests/unit/unit.h"

/* Whatever a reader finds must be the first so many flushes, once each. */
static int assert_whole_flushes(const struct reading *reading)
{
	ck_assert_uint_eq(reading->summary.damaged_segments, 0);
	assert_same_tally(reading->tally,
			  tally_of_flushes(0, reading->flushes));
	return reading->flushes;
}

static bool has_succeeded(pid_t child)
{
	int status = 0;
	bool ended = waitpid(child, &status, WNOHANG) == child;

	ck_assert_int_eq(status, 0);
	return ended;
}

TEST(reader_racing_flushes_and_compaction_sees_each_sample_once)
{
	const int flushes = 200;

	record_flushes(0, 0);
	pid_t child = fork();

	if (!child) {
		record_flushes(0, flushes);
		_exit(0);
	}
	for (int seen = 0; !has_succeeded(child);) {
		struct reading reading = read_session(CURRENT);

		ck_assert_str_eq(reading.messages, "");
		ck_assert_int_ge(assert_whole_flushes(&reading), seen);
		seen = reading.flushes;
	}
	assert_session_holds(CURRENT, 0, flushes);
}

static void keep_replacing_current(int rounds)
{
	for (int round = 0; round < rounds; round++) {
		op_auto(session_dir) struct op_session_dir *dir = NULL;

		record_flushes(0, 3);
		assert_ok(op_session_dir_lock("db", &dir));
		assert_ok(round % 3 ? op_session_rotate(dir) :
				      op_session_reset(dir));
	}
}

TEST(reader_racing_reset_and_rotation_sees_a_whole_session_or_none)
{
	pid_t child = fork();

	if (!child) {
		keep_replacing_current(60);
		_exit(0);
	}
	for (int round = 0; !has_succeeded(child); round++) {
		struct reading reading;
		struct op_error *err = try_read_session(
			round % 2 ? CURRENT : "db/samples/previous", &reading);

		if (err) {
			assert_fails(err, OP_ERROR_MISSING, "no session");
			continue;
		}
		ck_assert_str_eq(reading.messages, "");
		ck_assert_int_ge(assert_whole_flushes(&reading),
				 round % 2 ? 0 : 3);
	}
}

static void record_until_killed(volatile int *committed)
{
	struct recording recording = start_recording();

	for (;; ++*committed)
		if (op_failed(append_flush(&recording, *committed,
					   *committed % 29 == 28)))
			_exit(1);
}

TEST(kill_at_any_moment_loses_and_doubles_no_flush)
{
	int *committed = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t seed = 1;
	int status;

	record_flushes(0, ++*committed);
	for (int round = 0; round < 100; round++) {
		pid_t child = fork();

		ck_assert_int_ge(child, 0);
		if (!child)
			record_until_killed(committed);
		usleep(unit_random(&seed) % 10000);
		kill(child, SIGKILL);
		waitpid(child, &status, 0);
		ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
		struct reading reading = read_session(CURRENT);

		ck_assert_str_eq(reading.messages, "");
		ck_assert(!reading.summary.being_written);
		/* The last may have been committed without its call returning.
		 */
		ck_assert_uint_le(assert_whole_flushes(&reading) - *committed,
				  1);
		*committed = reading.flushes;
	}
	record_flushes(0, 0);
	unit_shell("test $(ls " CURRENT " | wc -l) = %u",
		   read_session(CURRENT).summary.segments + 1);
}

/* Check logs to a file too, so nothing may be asserted under the limit. */
static struct op_error *append_within(struct recording *recording, int number,
				      rlim_t file_size)
{
	struct rlimit usual;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ file_size, usual.rlim_max });
	struct op_error *err = append_flush(recording, number, number % 5 == 4);

	setrlimit(RLIMIT_FSIZE, &usual);
	return err;
}

TEST(failed_write_leaves_the_session_as_it_was)
{
	op_auto(recording) struct recording recording = start_recording();

	for (int i = 0; i < 20; i++) {
		assert_fails(append_within(&recording, i, 100), OP_ERROR_OS,
			     "too large");
		assert_session_holds(CURRENT, 0, i);
		/* Room for a flush, but not for what merging makes. */
		assert_ok(append_within(&recording, i, 1200));
	}
	uint32_t segments =
		assert_session_holds(CURRENT, 0, 20).summary.segments;

	ck_assert_uint_gt(segments, 8);
	unit_shell("test $(ls " CURRENT " | wc -l) = %u", segments + 1);
}

TEST(segment_is_withdrawn_if_its_manifest_cannot_be_written)
{
	op_auto(recording) struct recording recording = start_recording();

	assert_ok(append_flush(&recording, 0, false));
	unit_shell("mkdir " CURRENT "/manifest.tmp");
	assert_fails(append_flush(&recording, 1, true), OP_ERROR_OS,
		     "manifest");
	unit_shell("cd " CURRENT
		   "; rmdir manifest.tmp; test $(ls | wc -l) = 2");
	assert_ok(append_flush(&recording, 1, false));
	assert_session_holds(CURRENT, 0, 2);
}
