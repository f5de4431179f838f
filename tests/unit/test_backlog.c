#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "libop/collect/op_backlog.h"
#include "libutil/op_time.h"
#include "tests/unit/unit.h"

static struct op_backlog *new_backlog(void)
{
	void *shared =
		mmap(NULL, sizeof(struct op_backlog), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(shared, MAP_FAILED);
	return shared;
}

/* One count of @samples, and @noise bytes that do not compress much. */
static bool add(struct op_backlog *backlog, uint64_t samples, size_t noise)
{
	op_auto(profile) struct op_profile flush = { .resolution = OP_SECOND };
	op_auto(free) char *text = calloc(noise + 1, 1);
	struct op_run run = {};
	uint64_t seed = samples;

	for (size_t i = 0; i < noise; i++)
		text[i] = (char)(1 + unit_random(&seed) % 255);
	assert_ok(op_strings_intern(&flush.strings, text, &run.target));
	assert_ok(op_vector_push(&flush.runs, run));
	assert_ok(op_vector_push(&flush.events, (struct op_event_info){}));
	assert_ok(op_vector_push(&flush.images, (struct op_image_info){}));
	assert_ok(op_vector_push(&flush.frames,
				 (struct op_frame){ .key.function = OP_NONE }));
	assert_ok(op_vector_push(&flush.stacks,
				 (struct op_stack){ .key.caller = OP_NONE }));
	assert_ok(op_vector_push(&flush.tasks, (struct op_task){}));
	assert_ok(op_vector_push(
		&flush.counts,
		(struct op_count){ .samples = samples, .weight = samples }));
	return op_backlog_add(backlog, &flush);
}

struct disk {
	uint64_t digits; /* the samples of each flush written, in order */
	uint64_t fails_at, dies_at;
};

static struct op_error *write_digit(void *context,
				    const struct op_profile *flush)
{
	struct disk *disk = context;
	uint64_t samples = flush->counts.items[0].samples;

	if (samples == disk->fails_at)
		return op_error_os(ENOSPC, "disk");
	if (samples == disk->dies_at)
		_exit(0);
	disk->digits = disk->digits * 10 + samples;
	return NULL;
}

TEST(backlog_gives_each_flush_once_and_in_order)
{
	struct op_backlog *backlog = new_backlog();
	struct disk disk = { .fails_at = 2 };

	ck_assert(add(backlog, 1, 0) && add(backlog, 2, 5) &&
		  add(backlog, 3, 0));
	assert_fails(op_backlog_drain(backlog, write_digit, &disk), OP_ERROR_OS,
		     "disk");
	ck_assert(add(backlog, 4, 0));
	ck_assert_uint_eq(op_backlog_samples(backlog), 2 + 3 + 4);
	disk.fails_at = 0;
	assert_ok(op_backlog_drain(backlog, write_digit, &disk));
	assert_ok(op_backlog_drain(backlog, write_digit, &disk));
	ck_assert_uint_eq(disk.digits, 1234);
	ck_assert(op_backlog_is_empty(backlog));
}

TEST(backlog_never_repeats_a_flush_that_a_writer_died_on)
{
	struct op_backlog *backlog = new_backlog();
	struct disk disk = {};

	ck_assert(add(backlog, 1, 0) && add(backlog, 2, 0) &&
		  add(backlog, 3, 0));
	if (!fork())
		_exit(op_failed(op_backlog_drain(
			backlog, write_digit, &(struct disk){ .dies_at = 2 })));
	wait(NULL);
	assert_ok(op_backlog_drain(backlog, write_digit, &disk));
	ck_assert_uint_eq(disk.digits, 3);
}

TEST(backlog_refuses_what_passes_its_size_until_drained)
{
	struct op_backlog *backlog = new_backlog();
	struct disk disk = {};

	ck_assert(add(backlog, 1, 3 << 20) && add(backlog, 2, 3 << 20));
	ck_assert(!add(backlog, 3, 3 << 20));
	assert_ok(op_backlog_drain(backlog, write_digit, &disk));
	ck_assert(add(backlog, 4, 3 << 20));
	assert_ok(op_backlog_drain(backlog, write_digit, &disk));
	ck_assert_uint_eq(disk.digits, 124);
}
