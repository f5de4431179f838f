#include <sys/wait.h>

#include "libop/process/op_procfs.h"
#include "libutil/op_file.h"
#include "tests/unit/made_records.h"

static const char *path_at(struct op_tasks *tasks, uint32_t pid,
			   uint64_t address)
{
	const struct op_process *process = op_tasks_process(tasks, pid);
	const struct op_mapping *mapping =
		process ? op_maps_find(&process->maps, address) : NULL;

	return mapping ? mapping->backing->path : "?";
}

TEST(maps_agree_with_a_page_table_through_random_overlaps)
{
	op_auto(maps) struct op_maps maps = {};
	uint64_t offsets[64] = {}, seed = 3; /* 0 where nothing is mapped */

	for (int step = 0; step < 2000; step++) {
		struct op_mmap_record map = { .start = unit_random(&seed) % 56,
					      .size = 1 +
						      unit_random(&seed) % 8,
					      .offset = 1 + step * 100ULL,
					      .path = "/x" };

		assert_ok(op_maps_add(&maps, &map, 0));
		for (uint64_t i = 0; i < map.size; i++)
			offsets[map.start + i] = map.offset + i;
		for (uint64_t at = 0; at < OP_COUNT_OF(offsets); at++) {
			const struct op_mapping *found =
				op_maps_find(&maps, at);

			if (offsets[at] !=
			    (found ? found->offset + at - found->start : 0))
				ck_abort_msg("wrong offset at step %d", step);
		}
	}
}

#define APPLY(tasks, record)                             \
	({                                               \
		struct op_record made = (record);        \
		assert_ok(op_tasks_apply(tasks, &made)); \
	})

TEST(fork_copies_the_maps_and_exec_drops_them)
{
	op_auto(tasks) struct op_tasks tasks = { .follow_all = true };

	APPLY(&tasks, made_exec(10, "server"));
	APPLY(&tasks, made_mmap(10, 0x1000, "/server"));
	APPLY(&tasks, made_fork(10, 11));
	APPLY(&tasks, made_mmap(10, 0x1000, "/later (deleted)"));
	ck_assert_str_eq(path_at(&tasks, 11, 0x1000), "/server");
	ck_assert_str_eq(path_at(&tasks, 10, 0x1000), "/later");
	APPLY(&tasks, made_exec(11, "tool"));
	ck_assert_str_eq(path_at(&tasks, 11, 0x1000), "?");
	APPLY(&tasks, made_mmap(11, 0x900000, "/tool"));
	APPLY(&tasks, made_mmap(11, 0x1000, "/ld.so"));
	ck_assert_str_eq(op_tasks_process(&tasks, 11)->executable->path,
			 "/tool");
}

TEST(a_stranger_that_gets_a_followed_pid_inherits_nothing)
{
	op_auto(tasks) struct op_tasks tasks = {};
	struct op_process *root;

	assert_ok(op_tasks_add_process(&tasks, 10, &root));
	APPLY(&tasks, made_mmap(10, 0x1000, "/ours"));
	APPLY(&tasks, made_fork(10, 11));
	APPLY(&tasks, made_exit(11));
	ck_assert_str_eq(path_at(&tasks, 11, 0x1000), "/ours");
	APPLY(&tasks, made_fork(99, 11));
	APPLY(&tasks, made_exec(11, "theirs"));
	ck_assert_ptr_null(op_tasks_process(&tasks, 11));
}

TEST(a_process_outlives_its_main_thread_and_is_forgotten_after_the_last)
{
	op_auto(tasks) struct op_tasks tasks = { .follow_all = true };
	struct op_record thread = made_fork(10, 10), end = made_exit(10);

	thread.tid = end.tid = 12;
	APPLY(&tasks, made_exec(10, "server"));
	APPLY(&tasks, thread);
	APPLY(&tasks, made_exit(10));
	op_tasks_forget(&tasks, INT64_MAX);
	ck_assert_uint_eq(tasks.processes.count, 1);
	APPLY(&tasks, end);
	op_tasks_forget(&tasks, INT64_MAX);
	ck_assert_uint_eq(tasks.processes.count + tasks.threads.count, 0);
}

static int open_directly(void *context, uint32_t tid, enum op_proc_file file)
{
	op_auto(free) char *path = op_format(
		"/proc/%u/%s", tid, file == OP_PROC_MAPS ? "maps" : "exe");

	(void)context;
	return op_open_regular(AT_FDCWD, path);
}

TEST(a_scan_finds_the_code_of_a_running_child)
{
	const struct op_proc_opener opener = { open_directly, NULL };
	op_auto(tasks) struct op_tasks tasks = {};
	op_auto(free) char *self = realpath("/proc/self/exe", NULL);
	int ends[2];
	char byte;

	ck_assert_int_eq(pipe(ends), 0);
	pid_t child = fork();

	if (!child)
		_exit(close(ends[1]) || read(ends[0], &byte, 1));
	assert_ok(op_procfs_read(&tasks, getpid(), &opener));
	assert_ok(op_procfs_scan(&tasks, &opener));
	close(ends[1]);
	waitpid(child, NULL, 0);
	ck_assert_uint_eq(tasks.processes.count, 2);
	ck_assert_str_eq(path_at(&tasks, child, (uintptr_t)open_directly),
			 self);
	ck_assert_str_eq(op_tasks_process(&tasks, child)->executable->path,
			 self);
}
