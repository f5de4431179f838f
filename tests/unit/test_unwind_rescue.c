/* A copy of a stack reads the same in its ring and after op_batch_rescue(). */
#include <pthread.h>

#include "libop/perf/op_batch.h"
#include "tests/unit/unit.h"

enum {
	RING_SIZE = 256 << 10,
	SAMPLES = 4,
	ID = 71,
	WORDS = OP_STACK_COPY_SIZE / 8
};

static struct perf_event_mmap_page control;
static uint64_t data[RING_SIZE / 8];
static struct op_cpu_ring ring;
static struct op_sampler sampler = { .copies_stacks = true };
static struct op_batch batch;

/* The last wraps around the end of the ring; the third is of an empty stack. */
static const size_t used_words[SAMPLES] = { 100, WORDS, 0, WORDS - 1 };
static size_t applied, rescued, rescue_at = SIZE_MAX;

static void put(uint64_t word)
{
	data[control.data_head % RING_SIZE / 8] = word;
	control.data_head += 8;
}

static void put_sample(uint64_t number)
{
	put(PERF_RECORD_SAMPLE | (uint64_t)PERF_RECORD_MISC_USER << 32 |
	    (uint64_t)(10 + WORDS) * 8 << 48);
	/* Id, address, task, time, kernel frames, ABI, register, size of copy.
	 */
	const uint64_t fields[] = { ID, 0x400000,
				    7,	100 + number,
				    0,	PERF_SAMPLE_REGS_ABI_64,
				    0,	OP_STACK_COPY_SIZE };

	for (size_t i = 0; i < OP_COUNT_OF(fields); i++)
		put(fields[i]);
	for (uint64_t i = 0; i < WORDS; i++)
		put(number << 32 | i);
	put(used_words[number] * 8);
}

static void take_samples(void)
{
	const struct op_source source = {
		.attr = { .sample_type = PERF_SAMPLE_IDENTIFIER |
					 PERF_SAMPLE_IP | PERF_SAMPLE_TID |
					 PERF_SAMPLE_TIME |
					 PERF_SAMPLE_CALLCHAIN |
					 PERF_SAMPLE_REGS_USER |
					 PERF_SAMPLE_STACK_USER,
			  .sample_regs_user = 1,
			  .sample_period = 1 }
	};

	if (!sampler.sources.count) {
		assert_ok(op_vector_push(&sampler.sources, source));
		assert_ok(op_vector_push(&sampler.opened,
					 (struct op_open_source){ .key = ID }));
	}
	control.data_head = control.data_tail = 40000;
	ring.ring = (struct op_ring){ &control, (void *)data, RING_SIZE, 40000,
				      40000 };
	op_batch_reset(&batch);
	applied = rescued = 0;
	for (int i = 0; i < SAMPLES; i++)
		put_sample(i);
	assert_ok(op_batch_take(&batch, &sampler, &ring, INT64_MAX));
	assert_ok(op_batch_sort(&batch));
}

/* As the inbox's thread does, and then the kernel. */
static void *rescue_and_overwrite(void *unused)
{
	if (op_batch_rescue(&batch, &rescued))
		memset(data, 0xff, sizeof(data));
	return unused;
}

static struct op_error *check(void *context, const struct op_record *record)
{
	const struct op_stack_copy *copy = record->sample.stack;
	uint64_t same = 0, word;

	(void)context;
	if (applied == rescue_at)
		rescue_and_overwrite(NULL);
	while (op_stack_copy_read(copy, 8 * same, 8, &word) &&
	       word == ((uint64_t)applied << 32 | same))
		same++;
	ck_assert_uint_eq(same, used_words[applied]);
	ck_assert_uint_eq(copy->size, 8 * same);
	applied++;
	return NULL;
}

static void apply(void)
{
	assert_ok(op_batch_apply(&batch, &sampler, check, NULL));
	ck_assert_uint_eq(applied, SAMPLES);
}

TEST(stacks_are_read_in_their_ring)
{
	take_samples();
	ck_assert_uint_lt(batch.bytes.count, 1024);
	apply();
}

TEST(a_rescue_moves_what_is_used_of_the_stacks_still_to_come)
{
	for (rescue_at = 0; rescue_at < SAMPLES; rescue_at++) {
		size_t expected = 0;

		for (size_t i = rescue_at; i < SAMPLES; i++)
			expected += 8 * used_words[i];
		take_samples();
		apply();
		ck_assert_uint_eq(rescued, expected);
	}
}

TEST(a_second_rescue_moves_nothing)
{
	take_samples();
	rescue_and_overwrite(NULL);
	rescued = 0;
	rescue_and_overwrite(NULL);
	ck_assert_uint_eq(rescued, 0);
	apply();
}

TEST(another_thread_may_rescue_stacks_while_they_are_read)
{
	for (int round = 0; round < 300; round++) {
		pthread_t thread;

		take_samples();
		ck_assert(!pthread_create(&thread, NULL, rescue_and_overwrite,
					  NULL));
		apply();
		pthread_join(thread, NULL);
	}
}
