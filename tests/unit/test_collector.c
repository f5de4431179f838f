#include <sys/stat.h>

#include "tests/unit/image_support.h"
#include "tests/unit/made_collector.h"

enum {
	BASE = 0x7000000,
	PID = MADE_PID
};

/* Both builds have their one function at the same place, which is returned. */
static uint64_t make_builds(const char *flags)
{
	unit_shell("for n in old new; do echo \"void $n(void) {}\" > x.c && "
		   "gcc -shared -nostdlib %s x.c -o $n.so; done",
		   flags);
	ck_assert_uint_eq(image_address("old.so", "old"),
			  image_address("new.so", "new"));
	return BASE + image_address("old.so", "old");
}

static void start_process(uint32_t pid, const char *file)
{
	collector_feed(made_exec(pid, "made"));
	collector_map(pid, BASE, file);
}

TEST(a_library_loaded_in_the_place_of_another_takes_the_later_samples)
{
	uint64_t address = make_builds("");

	collector_start();
	start_process(PID, "old.so");
	assert_place(PID, address, "old.so:old");
	ck_assert_uint_eq(collector_last_frame()->key.address, address - BASE);
	collector_map(PID, BASE, "new.so");
	assert_place(PID, address, "new.so:new");
}

TEST(two_builds_at_one_path_keep_their_own_names)
{
	uint64_t address = make_builds("");

	collector_start();
	unit_shell("cp old.so x");
	start_process(PID, "x");
	unit_shell("rm x && cp new.so x");
	start_process(PID + 1, "x");
	assert_place(PID, address, "x:old");
	assert_place(PID + 1, address, "x:new");
}

TEST(a_file_replaced_before_it_was_opened_gives_no_name)
{
	uint64_t address = make_builds("");
	op_auto(free) char *path = realpath("new.so", NULL);
	struct op_record map = made_mmap(PID, BASE, path);

	map.mmap.identity =
		(struct op_file_identity){ .build_id = { 0xab, 0xcd },
					   .build_id_size = 2 };
	collector_start();
	collector_feed(made_exec(PID, "made"));
	collector_feed(map);
	assert_place(PID, address, "new.so:?");
	const struct op_image_info *image =
		&collector.profile.images
			 .items[collector_last_frame()->key.image];

	ck_assert_int_eq(image->key.kind, OP_IMAGE_FILE_OFFSETS);
	ck_assert_str_eq(op_profile_text(&collector.profile, image->key.id),
			 "abcd");
}

static struct op_record map_by_inode(uint32_t pid, const char *path)
{
	struct op_record map = made_mmap(pid, BASE, path);
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	map.mmap.identity.device = status.st_dev;
	map.mmap.identity.inode = status.st_ino;
	return map;
}

TEST(without_a_build_id_a_file_written_since_its_mapping_gives_no_name)
{
	uint64_t address = make_builds("-Wl,--build-id=none");
	op_auto(free) char *path = realpath("old.so", NULL);

	collector_start();
	usleep(30000); /* past the coarse clock's step */
	collector_feed(made_exec(PID, "made"));
	collector_feed(map_by_inode(PID, path));
	assert_place(PID, address, "old.so:old");
	struct op_record late = map_by_inode(PID + 1, path);

	unit_shell(
		"touch -r old.so time; cp new.so old.so; touch -r time old.so");
	collector_feed(made_exec(PID + 1, "made"));
	collector_feed(late);
	assert_place(PID + 1, address, "old.so:?");
}

TEST(after_a_gap_no_stale_map_names_a_sample)
{
	uint64_t address = make_builds("");
	struct op_record gap = made_record(OP_RECORD_GAP, 0);

	collector_start();
	start_process(PID, "old.so");
	gap.lost.records = 3;
	gap.lost.until = op_now(CLOCK_MONOTONIC);
	collector_feed(gap);
	assert_place(PID, address, "[maps lost]:?");
	ck_assert(collector.needs_scan);
	ck_assert_uint_eq(
		op_collector_counters(&collector, 0)[OP_LOST_PROCESS_RECORDS],
		3);
	start_process(PID, "new.so");
	assert_place(PID, address, "new.so:new");
}

TEST(a_file_that_crashed_a_collector_is_left_unread)
{
	uint64_t address = make_builds("");
	op_auto(free) char *path = realpath("old.so", NULL);

	ck_assert(op_quarantine_enter(collector_setup.quarantine, path));
	ck_assert(op_quarantine_bar(collector_setup.quarantine));
	collector_start();
	start_process(PID, "old.so");
	start_process(PID + 1, "new.so");
	assert_place(PID, address, "old.so:?");
	assert_place(PID + 1, address, "new.so:new");
}

TEST(files_are_closed_once_their_processes_have_ended)
{
	uint64_t address = make_builds("");

	collector_start();
	start_process(PID, "old.so");
	assert_place(PID, address, "old.so:old");
	assert_ok(op_collector_tidy(&collector,
				    op_now(CLOCK_MONOTONIC) + 100 * OP_SECOND));
	unit_shell("ls -l /proc/%d/fd | grep -q old.so", getpid());
	collector_feed(made_exit(PID));
	assert_ok(op_collector_tidy(&collector,
				    op_now(CLOCK_MONOTONIC) + 2 * OP_SECOND));
	unit_shell("! ls -l /proc/%d/fd | grep -q old.so", getpid());
}

static void flush_and_discard(void)
{
	op_auto(profile) struct op_profile flushed = {};

	assert_ok(op_collector_take(&collector, false, &flushed));
}

TEST(a_file_that_could_not_be_opened_is_tried_again_after_a_flush)
{
	uint64_t address = make_builds("");

	collector_start();
	/* With privilege, a file is left until its first sample. */
	collector_setup.broker.has_privilege = true;
	start_process(PID, "old.so");
	collector_setup.broker.has_privilege = false;
	unit_shell("mv old.so away");
	assert_place(PID, address, "old.so:?");
	unit_shell("mv away old.so");
	flush_and_discard();
	assert_place(PID, address, "old.so:old");
}

TEST(a_shared_build_is_not_held_by_the_file_of_a_process_that_has_ended)
{
	uint64_t address = make_builds("");
	struct op_record sample = made_sample(PID + 1, address);

	collector_start();
	start_process(PID, "old.so");
	assert_place(PID, address, "old.so:old");
	unit_shell("cp old.so copy && mv copy old.so");
	start_process(PID + 1, "old.so");
	collector_feed(made_exit(PID));
	for (int second = 0; second < 40; second++) {
		sample.time += OP_SECOND;
		flush_and_discard();
		ck_assert_str_eq(collector_place(sample), "old.so:old");
		/* There is no broker here to open files with privilege. */
		collector_setup.broker.has_privilege = true;
		assert_ok(op_collector_tidy(&collector, sample.time));
		collector_setup.broker.has_privilege = false;
	}
	unit_shell("! ls -l /proc/%d/fd | grep -q 'old.so (deleted)'",
		   getpid());
}

TEST(every_sample_has_one_fate_and_a_flush_starts_afresh)
{
	uint64_t address = make_builds("");
	op_auto(free) char *path = realpath("old.so", NULL);
	op_auto(profile) struct op_profile flushed = {};
	struct op_process *root;

	collector_setup.follow_all = false;
	assert_ok(op_texts_add(&collector_settings.only_images, "%s", path));
	collector_start();
	assert_ok(op_tasks_add_process(&collector.tasks, PID, &root));
	start_process(PID, "old.so");
	for (int i = 0; i < 5; i++)
		collector_feed(made_sample(PID, address));
	for (int i = 0; i < 3; i++)
		collector_feed(made_sample(PID + 1, address));
	for (int i = 0; i < 2; i++)
		collector_feed(made_sample(PID, 0x10));
	collector_feed(made_record(OP_RECORD_DAMAGED_SAMPLE, 0));
	assert_ok(op_collector_take(&collector, false, &flushed));
	const uint64_t *counters = flushed.accounts.items[0].counters;

	ck_assert_uint_eq(counters[OP_RECEIVED], 11);
	ck_assert_uint_eq(counters[OP_STORED], 5);
	ck_assert_uint_eq(counters[OP_FILTERED_PROCESS], 3);
	ck_assert_uint_eq(counters[OP_FILTERED_IMAGE], 2);
	ck_assert_uint_eq(counters[OP_DROPPED_DAMAGED], 1);
	ck_assert_uint_eq(op_collector_counters(&collector, 0)[OP_RECEIVED], 0);
	assert_place(PID, address, "old.so:old");
}
