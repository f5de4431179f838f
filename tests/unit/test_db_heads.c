/* How often a history stores names, and how large it lets heads grow. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "libutil/op_memory_limit.h"
#include "tests/unit/db_history.h"
#include "tests/unit/unit.h"

enum {
	NAME = 4000,
	BUDGET = 50 * NAME,
	NO_LIMIT = 100 * BUDGET,
	HOURS = 12,
	SLOT = 6, /* hours: a quarter of the day that is kept */
};

static const struct op_retention a_day = { 20 * OP_MINUTE, 2 * OP_HOUR, OP_DAY,
					   0 };

/* Each flush has one sample in each of so many functions. */
struct program {
	int functions;
	int new_functions; /* among them, in each later flush */
	int images; /* that they lie in */
	bool is_rebuilt; /* for each flush */
	enum op_image_kind kind;
	int threads; /* new in each flush, that sample its first function */
};

static void add_sample(struct op_profile *flush, uint32_t stack, uint32_t tgid,
		       int64_t time)
{
	struct op_task task = { { 0, OP_NONE, tgid, tgid, 0, 0 } };
	struct op_count count = { { time, 0, 0, 0, stack }, 1, 1 };

	if (op_failed(op_table_intern(&flush->tasks, &task, &count.key.task)) ||
	    op_failed(op_profile_count(flush, &count)))
		ck_abort();
}

static void add_function(struct op_profile *flush, struct program program,
			 uint32_t number, uint32_t build)
{
	struct op_image_info image = { .key.kind = program.kind };
	struct op_function function = { .key = { .start = number, .size = 1 } };
	char text[NAME];

	snprintf(text, sizeof(text), "/%u/%u", build, number % program.images);
	assert_ok(op_strings_intern(&flush->strings, text, &image.key.path));
	assert_ok(op_table_intern(&flush->images, &image, &function.key.image));
	snprintf(text, sizeof(text), "%0*u", NAME - 1, number);
	assert_ok(op_strings_intern(&flush->strings, text, &function.key.name));
	uint32_t row = flush->functions.count;
	struct op_frame frame = { { function.key.image, row, number } };
	struct op_stack stack = { { OP_NONE, row } };

	assert_ok(op_vector_push(&flush->functions, function));
	assert_ok(op_vector_push(&flush->frames, frame));
	assert_ok(op_vector_push(&flush->stacks, stack));
}

static void record_hour(struct history *history, struct program program)
{
	op_auto(profile) struct op_profile flush = { .resolution = OP_SECOND };
	uint32_t hour = history->count;

	assert_ok(op_vector_push(&flush.runs, (struct op_run){}));
	assert_ok(op_vector_push(&flush.events, (struct op_event_info){}));
	for (int i = 0; i < program.functions; i++) {
		add_function(&flush, program, hour * program.new_functions + i,
			     program.is_rebuilt ? hour : 0);
		add_sample(&flush, i, 0, history->time);
	}
	for (int i = 1; i <= program.threads; i++)
		add_sample(&flush, 0, hour * program.threads + i,
			   history->time);
	record_profile(history, &flush, OP_HOUR);
}

struct heads {
	uint64_t first_hours; /* in the oldest volume */
	uint64_t first, largest; /* decoded bytes */
};

static struct heads record_program(struct program program,
				   struct op_head_budget budget)
{
	op_auto(history) struct history history = start_history(a_day);
	struct op_session_writer *writer = history.recording.writer;
	struct heads heads = {};

	writer->heads = budget;
	writer->budget = 0; /* so that plain segments stay apart */
	while (history.count < HOURS) {
		record_hour(&history, program);
		op_for_each (entry, &writer->manifest.entries)
			heads.largest =
				OP_MAX(heads.largest, entry->decoded_bytes);
	}
	op_auto(answer) struct answer answer = ask(OP_ALL_TIME, FLAT);

	ck_assert_uint_eq(answer.tally.samples,
			  (uint64_t)HOURS *
				  (program.functions + program.threads));
	heads.first_hours = writer->manifest.entries.items->last_flush;
	heads.first = writer->manifest.entries.items->decoded_bytes;
	return heads;
}

static const struct op_head_budget small = { BUDGET, NO_LIMIT };

/* The clock of a flush is that of its end, so the first slot has one less. */
static void assert_stored_once(struct heads heads, uint64_t names)
{
	ck_assert_uint_eq(heads.first_hours, SLOT - 1);
	ck_assert_uint_ge(heads.first, names * NAME);
	ck_assert_uint_lt(heads.first, names * NAME * 11 / 10);
}

TEST(names_of_a_large_program_are_stored_once_a_slot)
{
	struct program program = { .functions = 100, .images = 1 };

	assert_stored_once(record_program(program, small), 100);
}

TEST(small_libraries_merge_on_however_little_two_flushes_share)
{
	struct program program = { .functions = 100,
				   .new_functions = 90,
				   .images = 10 };

	assert_stored_once(record_program(program, small),
			   100 + (SLOT - 2) * 90);
}

TEST(builds_of_a_large_program_share_their_names)
{
	struct program program = { .functions = 100,
				   .images = 1,
				   .is_rebuilt = true };

	assert_stored_once(record_program(program, small), 100);
}

TEST(jit_code_that_stays_is_stored_once_a_slot)
{
	struct program program = { .functions = 100,
				   .new_functions = 10,
				   .images = 1,
				   .kind = OP_IMAGE_JIT };

	assert_stored_once(record_program(program, small),
			   100 + (SLOT - 2) * 10);
}

TEST(what_only_piles_up_keeps_to_the_budget)
{
	static const struct program programs[] = {
		{ .functions = 30,
		  .new_functions = 29,
		  .images = 1,
		  .kind = OP_IMAGE_JIT },
		{ .functions = 30,
		  .new_functions = 30,
		  .images = 10,
		  .is_rebuilt = true },
		/* A thread and its process take 48 bytes. */
		{ .functions = 1, .images = 1, .threads = 30 * NAME / 48 },
	};

	for (size_t i = 0; i < OP_COUNT_OF(programs); i++) {
		unit_shell("rm -rf db");
		ck_assert_uint_le(record_program(programs[i], small).largest,
				  BUDGET * 8 / 5);
	}
}

TEST(a_merge_leaves_out_the_head_that_would_pass_the_limit)
{
	struct program program = { .functions = 100,
				   .new_functions = 50,
				   .images = 1 };
	struct heads heads = record_program(
		program, (struct op_head_budget){ BUDGET, 225 * NAME });

	/* Three hours have 200 names, and four have 250. */
	ck_assert_uint_le(heads.largest, 225 * NAME);
	ck_assert_uint_ge(heads.largest, 200 * NAME);
}

static void record_two_volumes(struct history *history, int functions)
{
	for (size_t i = 0; i < 2; i++) {
		record_hour(history, (struct program){ .functions = functions,
						       .images = 1 });
		assert_ok(op_session_roll_up(history->recording.writer, i,
					     i + 1, OP_LEVEL_MINUTES));
	}
}

static struct op_error *merge_them(const struct history *history)
{
	return op_session_roll_up(history->recording.writer, 0, 2,
				  OP_LEVEL_MINUTES);
}

TEST(the_least_limit_above_our_cgroup_counts_in_either_version)
{
	unit_shell(
		"mkdir -p proc/self sys/fs/cgroup/a/b sys/fs/cgroup/memory/c");
	unit_write_text("sys/fs/cgroup/a/memory.max", "5000\n");
	unit_write_text("sys/fs/cgroup/a/b/memory.max", "max\n");
	unit_write_text("sys/fs/cgroup/memory/c/memory.limit_in_bytes",
			"7000\n");
	unit_write_text("proc/self/cgroup", "0::/a/b\n");
	ck_assert_uint_eq(op_cgroup_memory_limit("."), 5000);
	unit_write_text("proc/self/cgroup",
			"9:name=systemd:/a\n4:memory:/c\n0::/c\n");
	ck_assert_uint_eq(op_cgroup_memory_limit("."), 7000);
	unit_write_text("proc/self/cgroup", "0::/\n");
	ck_assert_uint_eq(op_cgroup_memory_limit("."), UINT64_MAX);
}

TEST(a_service_merges_ten_megabytes_of_names)
{
	if (sysconf(_SC_PHYS_PAGES) < (768 << 20) / sysconf(_SC_PAGESIZE) ||
	    op_cgroup_memory_limit("") < 128 << 20) {
		unit_skip("needs 768 MiB of memory");
		return;
	}
	op_auto(history) struct history history = start_history(a_day);

	record_two_volumes(&history, 10000000 / NAME);
	assert_ok(merge_them(&history));
	ck_assert_uint_eq(history.recording.writer->manifest.entries.count, 1);
	ck_assert(!history.recording.writer->manifest.entries.items->sealed);
}

TEST(a_large_merge_that_kills_the_writer_is_not_tried_again)
{
	op_auto(history) struct history history = start_history(a_day);
	const struct rlimit only_a_manifest = { 200, 200 }, no_core = {};
	int status = 0;

	history.recording.writer->heads = small;
	record_two_volumes(&history, 100);
	ck_assert(!history.recording.writer->manifest.entries.items->sealed);
	pid_t child = fork();

	if (!child) {
		signal(SIGXFSZ, SIG_DFL);
		setrlimit(RLIMIT_CORE, &no_core);
		setrlimit(RLIMIT_FSIZE, &only_a_manifest);
		_exit(op_failed(merge_them(&history)));
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(WTERMSIG(status), SIGXFSZ);
	reboot(&history);
	ck_assert(history.recording.writer->manifest.entries.items->sealed);
	op_auto(answer) struct answer answer = ask(OP_ALL_TIME, FLAT);

	ck_assert_uint_eq(answer.tally.samples, 200);
}
