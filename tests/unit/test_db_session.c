#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/unit/db_session.h"
#include "tests/unit/unit.h"

#define PREVIOUS "db/samples/previous"

static struct op_session_dir *lock_db(void)
{
	struct op_session_dir *dir = NULL;

	assert_ok(op_session_dir_lock("db", &dir));
	return dir;
}

TEST(short_recording_ends_as_one_private_segment)
{
	op_auto(recording) struct recording recording = start_recording();

	umask(0);
	assert_session_holds(CURRENT, 0, 0);
	for (int i = 0; i < 3; i++)
		assert_ok(append_flush(&recording, i, i == 2));
	ck_assert(assert_session_holds(CURRENT, 0, 3).summary.being_written);
	op_drop_recording(&recording);
	ck_assert(!read_session(CURRENT).summary.being_written);
	unit_shell("cd " CURRENT
		   " && test \"$(stat -c '%%a %%n' . * | xargs)\" = "
		   "'700 . 600 00000001-00000003.seg 600 manifest'");
}

TEST(files_number_the_digit_sum_of_the_flushes_in_base_eight)
{
	record_flushes(0, 0100);
	record_flushes(0100, 0123);
	ck_assert_uint_eq(
		assert_session_holds(CURRENT, 0, 0123).summary.segments,
		1 + 2 + 3);
	unit_shell("test $(ls " CURRENT " | wc -l) = 7");
}

TEST(merging_keeps_to_its_memory_budget)
{
	op_auto(recording) struct recording recording = start_recording();

	recording.writer->budget = 10000;
	for (int i = 0; i < 100; i++)
		assert_ok(append_flush(&recording, i, i == 99));
	op_for_each (entry, &recording.writer->manifest.entries)
		ck_assert_uint_le(entry->decoded_bytes, 10000);
	ck_assert_uint_lt(
		assert_session_holds(CURRENT, 0, 100).summary.segments, 25);
}

TEST(session_of_more_segments_than_descriptors_reads)
{
	op_auto(recording) struct recording recording = start_recording();
	struct rlimit limit;

	recording.writer->budget = 0;
	for (int i = 0; i < 60; i++)
		assert_ok(append_flush(&recording, i, false));
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 48;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
	ck_assert_uint_eq(assert_session_holds(CURRENT, 0, 60).summary.segments,
			  60);
}

TEST(damaged_segment_costs_only_itself_and_outlives_compaction)
{
	static const char *const harms[] = {
		"truncate -s 100 $f",
		"rm $f",
		"rm $f; mkfifo $f",
		"cp 00000001-00000001.seg $f",
	};

	for (size_t i = 0; i < OP_COUNT_OF(harms); i++) {
		unit_shell("rm -rf db");
		record_flushes(0, 4);
		unit_shell("cd " CURRENT "; f=00000003-00000003.seg; %s",
			   harms[i]);
		record_flushes(4, 20);
		struct reading reading = read_session(CURRENT);
		uint64_t lost = tally_of_flushes(2, 3).samples;

		ck_assert_uint_eq(reading.summary.damaged_segments, 1);
		ck_assert_uint_eq(reading.summary.damaged_samples, lost);
		ck_assert_uint_eq(reading.tally.samples,
				  tally_of_flushes(0, 20).samples - lost);
		ck_assert_ptr_nonnull(
			strstr(reading.messages, "00000003-00000003.seg"));
		ck_assert_uint_le(reading.summary.segments, 8);
		if (i != 1)
			unit_shell("test -e " CURRENT "/00000003-00000003.seg");
	}
}

TEST(lost_manifest_is_rebuilt_without_counting_twice)
{
	static const char *const harms[] = {
		"rm manifest",
		"echo junk >>manifest",
		": >manifest",
	};

	for (size_t i = 0; i < OP_COUNT_OF(harms); i++) {
		unit_shell("rm -rf db");
		record_flushes(0, 7);
		unit_shell("cp " CURRENT "/*.seg .");
		record_flushes(7, 10);
		unit_shell("mv *.seg " CURRENT "; cd " CURRENT "; %s",
			   harms[i]);
		struct reading reading = read_session(CURRENT);

		assert_same_tally(reading.tally, tally_of_flushes(0, 10));
		ck_assert_ptr_nonnull(strstr(reading.messages, "manifest"));
		record_flushes(10, 11);
		assert_session_holds(CURRENT, 0, 11);
		unit_shell("test $(ls " CURRENT " | wc -l) = 5");
	}
}

TEST(rebuilt_manifest_still_reports_a_damaged_segment)
{
	record_flushes(0, 3);
	unit_shell("cd " CURRENT "; rm manifest; : >00000001-00000001.seg");
	record_flushes(3, 4);
	struct reading reading = read_session(CURRENT);

	assert_same_tally(reading.tally, tally_of_flushes(1, 4));
	ck_assert_uint_eq(reading.summary.damaged_segments, 1);
}

TEST(save_moves_current_and_never_overwrites)
{
	struct reading reading;

	record_flushes(0, 2);
	op_auto(session_dir) struct op_session_dir *dir = lock_db();

	assert_fails(op_session_save(dir, "../x"), OP_ERROR_USAGE, "slash");
	assert_fails(op_session_save(dir, "current"), OP_ERROR_USAGE,
		     "already exists");
	assert_ok(op_session_save(dir, "first"));
	assert_session_holds("db/samples/first", 0, 2);
	assert_fails(try_read_session(CURRENT, &reading), OP_ERROR_MISSING,
		     CURRENT);
	assert_fails(op_session_save(dir, "second"), OP_ERROR_MISSING,
		     "nothing to save");
}

static void manage(struct op_error *(*action)(struct op_session_dir *))
{
	op_auto(session_dir) struct op_session_dir *dir = lock_db();

	assert_ok(action(dir));
}

TEST(only_samples_displace_previous_and_reset_spares_it)
{
	for (int i = 0; i < 2; i++) {
		record_flushes(i, i + 1);
		manage(op_session_rotate);
	}
	record_flushes(0, 0);
	manage(op_session_rotate);
	record_flushes(2, 4);
	manage(op_session_reset);
	assert_session_holds(CURRENT, 0, 0);
	assert_session_holds(PREVIOUS, 1, 2);
	unit_shell("test \"$(ls -A db/samples | xargs)\" = 'current previous'");
}

TEST(files_of_an_oprofile_session_are_neither_read_nor_deleted)
{
	unit_write_text(CURRENT "/{root}/bin/ls/CYCLES.100000.0.all.all.all",
			"DAE\n");
	unit_write_text(CURRENT "/1-2.seg", "not ours");
	ck_assert_ptr_nonnull(
		strstr(read_session(CURRENT).messages, "OProfile"));
	record_flushes(0, 2);
	assert_session_holds(CURRENT, 0, 2);
	manage(op_session_reset);
	assert_session_holds(CURRENT, 0, 0);
	unit_shell("test $(find db -type f | wc -l) = 2");
}

TEST(second_writer_is_refused_but_a_stale_lock_is_not_in_the_way)
{
	struct op_session_dir *second;
	char pid[32];

	unit_write_text("db/lock", "123456789012345\n");
	struct op_session_dir *first = lock_db();

	snprintf(pid, sizeof(pid), "process %d", getpid());
	assert_fails(op_session_dir_lock("db", &second), OP_ERROR_BUSY, pid);
	unit_shell("test $(cat db/lock) = %d", getpid());
	op_session_dir_unlock(first);
	unit_shell("test ! -e db/lock");
}

TEST(links_inside_the_session_directory_are_not_written_through)
{
	struct op_session_dir *dir;
	struct op_session_writer *writer;

	unit_shell(
		"mkdir db other; echo keep >file; ln -s ../other db/samples");
	assert_fails(op_session_dir_lock("db", &dir), OP_ERROR_USAGE, "link");
	unit_shell("rm db/samples; ln -s ../file db/lock");
	assert_fails(op_session_dir_lock("db", &dir), OP_ERROR_OS, "db/lock");
	unit_shell("rm db/lock; ln file db/lock");
	assert_fails(op_session_dir_lock("db", &dir), OP_ERROR_USAGE, "link");
	unit_shell("rm db/lock; ln -s ../../other " CURRENT);
	dir = lock_db();
	assert_fails(op_session_writer_open(dir, &writer), OP_ERROR_USAGE,
		     "link");
	assert_fails(op_session_reset(dir), OP_ERROR_USAGE, "link");
	op_session_dir_unlock(dir);
	unit_shell("test $(cat file) = keep && rmdir other");
}

TEST(own_links_are_followed_and_those_of_other_users_are_not)
{
	struct op_session_dir *dir;

	unit_shell("mkdir real; ln -s \"$PWD/real\" link; ln -s link db");
	record_flushes(0, 1);
	assert_session_holds("real/samples/current", 0, 1);
	if (geteuid())
		return; /* only root can give files away */
	unit_shell("chown -h 65534 link real/samples");
	assert_fails(op_session_dir_lock("db", &dir), OP_ERROR_USAGE,
		     "another user (uid 65534) controls");
	assert_fails(op_session_dir_lock("real", &dir), OP_ERROR_USAGE,
		     "real/samples belongs to another user");
}
