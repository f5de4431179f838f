/* Made-up rings, laid out as perf_event_open(2) describes them. */
#include <sys/sysmacros.h>

#include "libop/perf/op_batch.h"
#include "libop/perf/op_wait_record.h"
#include "libutil/op_bytes.h"
#include "tests/unit/unit.h"

enum {
	RING_SIZE = 8192,
	PROCESS_ID = 70,
	SAMPLE_ID = 71,
	PERIOD = 1000
};

struct made_ring {
	struct perf_event_mmap_page control;
	unsigned char data[RING_SIZE];
	struct op_cpu_ring reader;
};

static struct op_sampler sampler;
static struct op_batch batch;
static struct op_record seen[512];
static size_t seen_count;

static void add_source(uint64_t id, enum op_role role, uint64_t fields)
{
	struct op_source source = { role, 0, { .sample_period = PERIOD } };

	source.attr.sample_id_all = 1;
	source.attr.sample_type = fields | PERF_SAMPLE_IDENTIFIER |
				  PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	assert_ok(op_vector_push(
		&sampler.opened,
		(struct op_open_source){ .key = id,
					 .source = sampler.sources.count,
					 .fd = -1 }));
	assert_ok(op_vector_push(&sampler.sources, source));
}

static void make_ring(struct made_ring *ring, uint32_t cpu, uint64_t position)
{
	if (!sampler.sources.count) {
		add_source(PROCESS_ID, OP_ROLE_PROCESSES, 0);
		add_source(SAMPLE_ID, OP_ROLE_SAMPLES, PERF_SAMPLE_IP);
	}
	*ring = (struct made_ring){ .reader.cpu = cpu };
	ring->control.data_head = ring->control.data_tail = position;
	ring->reader.ring = (struct op_ring){ &ring->control, ring->data,
					      RING_SIZE, position, position };
}

static void put(struct made_ring *ring, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++, ring->control.data_head += 8)
		memcpy(ring->data + ring->control.data_head % RING_SIZE,
		       &words[i], 8);
}

static uint64_t header(uint64_t type, uint64_t misc, uint64_t words)
{
	return type | misc << 32 | words * 8 << 48;
}

static void put_sample(struct made_ring *ring, uint64_t address, uint64_t time)
{
	const uint64_t words[] = { header(PERF_RECORD_SAMPLE,
					  PERF_RECORD_MISC_USER, 5),
				   SAMPLE_ID, address, 7 | 8ULL << 32, time };

	put(ring, words, OP_COUNT_OF(words));
}

static void put_mmap(struct made_ring *ring, uint64_t time)
{
	const uint64_t words[] = {
		header(PERF_RECORD_MMAP2, 0, 13),
		7 | 8ULL << 32,
		0x400000,
		0x2000,
		0x1000, /* address, size, offset */
		254 | 3ULL << 32,
		99,
		1, /* device, inode, generation */
		5,
		0x782f, /* protection; "/x" */
		7 | 8ULL << 32,
		time,
		PROCESS_ID,
	};

	put(ring, words, OP_COUNT_OF(words));
}

static struct op_error *note(void *context, const struct op_record *record)
{
	(void)context;
	ck_assert_uint_lt(seen_count, OP_COUNT_OF(seen));
	seen[seen_count++] = *record;
	return NULL;
}

TEST(records_of_two_rings_come_in_time_order_across_the_wrap)
{
	static struct made_ring samples, processes;

	make_ring(&samples, 1, RING_SIZE - 16);
	make_ring(&processes, 0, 3 * RING_SIZE - 40);
	put_sample(&samples, 0x400010, 100);
	put_sample(&samples, 0x400020, 300);
	put_mmap(&processes, 200);
	assert_ok(op_batch_take(&batch, &sampler, &samples.reader, 1000));
	assert_ok(op_batch_take(&batch, &sampler, &processes.reader, 1000));
	assert_ok(op_batch_sort(&batch));
	assert_ok(op_batch_apply(&batch, &sampler, note, NULL));

	ck_assert_uint_eq(seen_count, 3);
	ck_assert_uint_eq(seen[0].sample.address, 0x400010);
	ck_assert_uint_eq(seen[0].sample.weight, PERIOD);
	ck_assert_uint_eq(seen[0].cpu, 1);
	ck_assert_uint_eq(seen[0].tid, 8);
	ck_assert_int_eq(seen[1].type, OP_RECORD_MMAP);
	ck_assert_str_eq(seen[1].mmap.path, "/x");
	ck_assert_uint_eq(seen[1].mmap.offset, 0x1000);
	ck_assert_uint_eq(seen[1].mmap.identity.device, makedev(254, 3));
	ck_assert_int_eq(seen[2].time, 300);
	op_ring_end(&samples.reader.ring);
	ck_assert_uint_eq(samples.control.data_tail, RING_SIZE - 16 + 2 * 40);
}

TEST(old_kernel_code_is_announced_before_the_samples_that_its_removal_follows)
{
	static struct made_ring samples, processes;
	const uint64_t removal[] = {
		header(PERF_RECORD_KSYMBOL, 0, 7),
		0x9000,
		64 | 1ULL << 32 | 1ULL << 48, /* size, BPF, unregistered */
		'p',
		7 | 8ULL << 32,
		200,
		PROCESS_ID,
	};

	make_ring(&samples, 0, 0);
	make_ring(&processes, 0, 0);
	processes.reader.for_processes = true;
	put_sample(&samples, 0x9010, 100);
	put(&processes, removal, OP_COUNT_OF(removal));
	assert_ok(op_batch_take(&batch, &sampler, &samples.reader, 1000));
	assert_ok(op_batch_take(&batch, &sampler, &processes.reader, 1000));
	assert_ok(op_batch_sort(&batch));
	assert_ok(op_batch_apply(&batch, &sampler, note, NULL));
	ck_assert_uint_eq(seen_count, 3);
	ck_assert_uint_eq(seen[0].code.start, 0x9000);
	ck_assert(!seen[0].code.removed);
	ck_assert_int_eq(seen[1].type, OP_RECORD_SAMPLE);
	ck_assert(seen[2].code.removed);
}

TEST(a_record_after_the_horizon_waits_in_its_ring)
{
	static struct made_ring ring;

	make_ring(&ring, 0, 0);
	put_sample(&ring, 1, 100);
	put_sample(&ring, 2, 101);
	assert_ok(op_batch_take(&batch, &sampler, &ring.reader, 100));
	ck_assert_uint_eq(batch.order.count, 1);
	op_ring_end(&ring.reader.ring);
	ck_assert_uint_eq(ring.control.data_tail, 40);
}

TEST(a_full_process_ring_is_a_gap_before_the_kernel_says_so)
{
	static struct made_ring ring;

	make_ring(&ring, 0, 0);
	ring.reader.for_processes = true;
	for (int time = 1; time <= RING_SIZE / (13 * 8); time++)
		put_mmap(&ring, time);
	assert_ok(op_batch_take(&batch, &sampler, &ring.reader, 1000));
	assert_ok(op_batch_sort(&batch));
	assert_ok(op_batch_apply(&batch, &sampler, note, NULL));
	ck_assert_uint_eq(seen_count, 78 + 1);
	ck_assert_int_eq(seen[78].type, OP_RECORD_GAP);
	ck_assert_int_eq(seen[78].time, 78);
	ck_assert_int_gt(seen[78].lost.until, 78);
}

TEST(random_bytes_never_decode_to_a_text_outside_their_record)
{
	const struct perf_event_attr attr = { .sample_type = ~0ULL,
					      .sample_id_all = 1 };
	uint64_t seed = 5;
	int texts = 0;

	for (int round = 0; round < 20000; round++) {
		size_t count = 1 + unit_random(&seed) % 14;
		op_auto(free) uint64_t *words = malloc(count * 8);
		struct op_record record = {};

		for (size_t i = 1; i < count; i++)
			words[i] =
				unit_random(&seed) >> unit_random(&seed) % 12;
		words[0] = header(unit_random(&seed) % 21,
				  (uint16_t)unit_random(&seed), count);
		op_record_decode((void *)words, &attr, &record);
		if (record.type != OP_RECORD_MMAP)
			continue;
		texts++;
		ck_assert(strchr(record.mmap.path, 0) <
			  (char *)(words + count));
	}
	ck_assert_int_gt(texts, 10);
}

/* Of a marked mapping, as an event that asked for no build-ids gets it. */
static struct op_file_identity marked_identity(uint64_t first, uint64_t second)
{
	const uint16_t mark = PERF_RECORD_MISC_MMAP_BUILD_ID;
	uint64_t words[11] = { header(PERF_RECORD_MMAP2, mark, 10) };
	struct op_record record = {};

	words[5] = first;
	words[6] = second;
	op_record_decode((void *)words, &(struct perf_event_attr){}, &record);
	ck_assert_int_eq(record.type, OP_RECORD_MMAP);
	return record.mmap.identity;
}

TEST(a_mark_for_another_profiler_makes_no_build_id_of_a_device)
{
	static const uint32_t majors[] = { 0, 7, 8, 254, 259 };

	for (size_t i = 0; i < OP_COUNT_OF(majors); i++) {
		struct op_file_identity file =
			marked_identity(majors[i] | 3ULL << 32, 99);

		ck_assert_uint_eq(file.build_id_size, 0);
		ck_assert_uint_eq(file.device, makedev(majors[i], 3));
		ck_assert_uint_eq(file.inode, 99);
	}
}

TEST(a_build_id_that_perf_put_in_later_is_believed)
{
	ck_assert_uint_eq(
		marked_identity(8 | 0xc0ffee11ULL << 32, 5).build_id_size, 8);
	ck_assert_uint_eq(marked_identity(20 | 3ULL << 32, 5).build_id_size,
			  20);
}

TEST(samples_that_the_counter_itself_dropped_count_as_lost)
{
	static struct made_ring samples;
	const uint64_t words[] = { header(PERF_RECORD_LOST_SAMPLES, 0, 5), 3,
				   7 | 8ULL << 32, 100, SAMPLE_ID };

	make_ring(&samples, 0, 0);
	sampler.counts_losses = true;
	put(&samples, words, OP_COUNT_OF(words));
	assert_ok(op_batch_take(&batch, &sampler, &samples.reader, 1000));
	assert_ok(op_batch_apply(&batch, &sampler, note, NULL));
	ck_assert_int_eq(seen[0].type, OP_RECORD_LOST_SAMPLES);
	ck_assert_uint_eq(seen[0].lost.records, 3);
}

TEST(a_saved_stack_that_is_not_of_whole_words_is_damage)
{
	const struct perf_event_attr attr = { .sample_type =
						      PERF_SAMPLE_STACK_USER };

	for (uint64_t size = 8; size <= 16; size++) {
		uint64_t words[8] = { size };
		const struct op_saved_record saved = {
			PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
			op_fields_of(words, sizeof(words), false)
		};
		struct op_sample_extras extras;
		struct op_record record = {};

		op_record_decode_saved(&saved, &attr, &record, &extras);
		ck_assert_int_eq(record.type, size % 8 ?
						      OP_RECORD_DAMAGED_SAMPLE :
						      OP_RECORD_SAMPLE);
	}
}

static struct op_record sample_of_wait(uint64_t end)
{
	static struct op_wait wait = { .begin = 5, .woken = 6 };
	struct op_record record = { .type = OP_RECORD_SAMPLE };

	wait.end = end;
	op_wait_to_sample(&wait, 100, &record);
	return record;
}

TEST(a_wait_that_ends_beyond_any_clock_is_damaged)
{
	const uint64_t century = UINT64_C(1000000000) * 3600 * 24 * 36525;
	const uint64_t ends[] = { INT64_MAX, (uint64_t)INT64_MAX + 2,
				  UINT64_MAX };

	ck_assert_int_eq(sample_of_wait(century).type, OP_RECORD_SAMPLE);
	ck_assert_int_eq(sample_of_wait(century).sample.wait.end,
			 century + 100);
	for (size_t i = 0; i < OP_COUNT_OF(ends); i++)
		ck_assert_int_eq(sample_of_wait(ends[i]).type,
				 OP_RECORD_DAMAGED_SAMPLE);
}
