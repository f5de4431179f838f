#include <xxhash.h>

#include "libop/db/op_envelope.h"
#include "libop/db/op_segment.h"
#include "libutil/op_time.h"
#include "tests/unit/db_model.h"
#include "tests/unit/unit.h"

enum {
	VERSION_AT = 8,
	HEADER_NUMBERS_AT = 28,
	HEADER_NUMBERS = 5,
	ALL_DIMENSIONS = 2 * OP_DIMENSION_CALLERS - 1,
};

static struct op_buffer encode(const struct op_profile *profile)
{
	struct op_segment_label label = { { 1, 2 }, 3, 4, 0 };
	struct op_buffer file = {};

	assert_ok(op_segment_encode(profile, &label, &file));
	return file;
}

static struct op_buffer made_up_segment(uint64_t seed, int samples)
{
	op_auto(profile) struct op_profile profile = {};
	struct op_account account = { .counters = { 1, 2, 3 } };

	model_fill(&profile, seed, samples, 0, &(struct tally){});
	assert_ok(op_vector_push(&profile.accounts, account));
	return encode(&profile);
}

static struct op_error *decode(const struct op_buffer *file, uint32_t unwanted,
			       struct op_profile *ret)
{
	return op_segment_decode(file, unwanted, &(struct op_segment_label){},
				 ret);
}

static struct op_error *try_decode(const struct op_buffer *file)
{
	op_auto(profile) struct op_profile profile = {};

	return decode(file, 0, &profile);
}

static void mend_checksum(struct op_buffer *file)
{
	uint64_t sum = htole64(XXH3_64bits(file->items, file->count - 8));

	memcpy(file->items + file->count - 8, &sum, 8);
}

static void assert_holds(const struct op_profile *profile,
			 struct tally expected)
{
	struct tally found = {};

	model_tally(profile, &found);
	assert_same_tally(found, expected);
}

TEST(segment_gives_back_what_was_put_in)
{
	for (int seed = 0; seed < 60; seed++) {
		op_auto(profile) struct op_profile in = {}, out = {};
		struct tally expected = {};

		model_fill(&in, seed, seed * seed, 0, &expected);
		op_auto(vector) struct op_buffer file = encode(&in);

		assert_ok(decode(&file, 0, &out));
		assert_holds(&out, expected);
		ck_assert_int_eq(out.resolution, OP_SECOND);
	}
}

static int compare_counts(const struct op_count *a, const struct op_count *b)
{
	return OP_COMPARE(a->key.time, b->key.time)	    ?:
		       OP_COMPARE(a->key.task, b->key.task) ?:
		       OP_COMPARE(a->key.cpu, b->key.cpu)   ?:
		       OP_COMPARE(a->key.stack, b->key.stack);
}

/* The fields of the widest do not fit into one sort key. */
TEST(counts_are_stored_in_order_however_wide_their_fields_are)
{
	for (uint64_t seed = 1, bits = 0; bits <= 58; bits += 2) {
		op_auto(profile) struct op_profile profile = {};
		op_auto(profile) struct op_profile read = {};

		model_fill(&profile, seed, 500, 0, &(struct tally){});
		op_for_each (count, &profile.counts) {
			count->key.event = 0;
			count->key.time =
				(int64_t)((unit_random(&seed) % 4 * 3 << bits) +
					  unit_random(&seed) % 2 * 6);
			count->key.cpu = unit_random(&seed) % 3 - 1;
		}
		profile.resolution = 1;
		op_auto(vector) struct op_buffer file = encode(&profile);

		assert_ok(decode(&file, 0, &read));
		ck_assert_uint_eq(read.counts.count, profile.counts.count);
		for (size_t i = 1; i < read.counts.count; i++)
			ck_assert_int_le(
				compare_counts(&read.counts.items[i - 1],
					       &read.counts.items[i]),
				0);
	}
}

TEST(unwanted_columns_read_as_merged_away)
{
	const uint32_t unwanted = OP_DIMENSION_TIME | OP_DIMENSION_CPU;
	op_auto(profile) struct op_profile in = {}, out = {};
	struct tally expected = {};

	model_fill(&in, 1, 1000, unwanted, &expected);
	op_auto(vector) struct op_buffer file = encode(&in);

	assert_ok(decode(&file, unwanted, &out));
	assert_holds(&out, expected);
	ck_assert_uint_eq(out.merged_away, unwanted);
}

TEST(every_descriptive_field_survives)
{
	op_auto(profile) struct op_profile in = {}, out = {};
	struct op_run run = {
		{ { 1, [15] = 2 } }, 1, 2, 3, 4, 5, 2400, 6, 5, 9, 1, -5,
		INT64_MAX,	     77
	};
	struct op_event_info event = { { UINT64_MAX, 99, 7, 0x41, 3 }, 8, 9 };
	struct op_account account = { .counters = { 5, [OP_COUNTERS - 1] =
							       UINT64_MAX } };
	struct op_image_info image = { { OP_IMAGE_MARKER, 10, 11, 1000 },
				       OP_NAMES_COMPLETE,
				       12,
				       13,
				       UINT32_MAX,
				       1ULL << 63 };
	op_string string;

	/* Numbered in the order of their use, texts keep their numbers. */
	for (size_t length = 1; length <= 13; length++)
		assert_ok(op_strings_append(&in.strings, "abcdefghijklm",
					    length, &string));
	assert_ok(op_vector_push(&in.runs, run));
	assert_ok(op_vector_push(&in.events, event));
	assert_ok(op_vector_push(&in.accounts, account));
	assert_ok(op_vector_push(&in.images, image));
	op_auto(vector) struct op_buffer file = encode(&in);

	assert_ok(decode(&file, 0, &out));
	ck_assert_mem_eq(out.runs.items, &run,
			 offsetof(struct op_run, finished) + 4);
	ck_assert_mem_eq(&out.runs.items->begin, &run.begin, 24);
	ck_assert_mem_eq(out.events.items, &event, sizeof(event));
	ck_assert_mem_eq(out.accounts.items, &account, sizeof(account));
	ck_assert_mem_eq(out.images.items, &image, sizeof(image));
	ck_assert_str_eq(op_profile_text(&out, 13), "abcdefghijklm");
}

TEST(merging_sums_over_any_set_of_dimensions)
{
	for (uint32_t away = 0; away <= ALL_DIMENSIONS; away++) {
		op_auto(profile) struct op_profile sum = {};
		struct tally expected = {};

		for (int part = 0; part < 3; part++) {
			op_auto(profile) struct op_profile from = {};

			model_fill(&from, away + part % 2, 50, away, &expected);
			assert_ok(op_profile_merge(&sum, &from, away));
		}
		assert_holds(&sum, expected);
		ck_assert_uint_le(sum.counts.count, 100); /* a part repeats */
		ck_assert_uint_eq(sum.merged_away, away);
	}
}

TEST(merging_leaves_out_what_no_count_needs)
{
	op_auto(profile) struct op_profile from = {}, sum = {};

	model_fill(&from, 1, 500, 0, &(struct tally){});
	from.counts.count = 1;
	assert_ok(op_profile_merge(&sum, &from, OP_DIMENSION_CALLERS));
	ck_assert_uint_eq(sum.events.count, 2);
	ck_assert_uint_eq(sum.images.count, 1);
	ck_assert_uint_eq(sum.frames.count, 1);
	ck_assert_uint_eq(sum.tasks.count, 1);
}

TEST(merging_joins_runs_adds_accounts_and_keeps_richer_names)
{
	static const struct op_run stretches[] = {
		{ .begin = 20, .end = 30, .monotonic_begin = 2, .finished = 1 },
		{ .begin = 10, .end = 20, .monotonic_begin = 1 },
		{ .begin = 15, .end = 16, .monotonic_begin = 3 },
	};
	op_auto(profile) struct op_profile sum = {};

	for (int i = 0; i < 3; i++) {
		op_auto(profile) struct op_profile from = {};
		struct op_account account = { .counters[OP_STORED] = 1 << i };

		model_fill(&from, 1, 1, 0, &(struct tally){});
		from.runs.items[0] = stretches[i];
		from.images.items[0].names =
			i == 1 ? OP_NAMES_COMPLETE : OP_NAMES_EXPORTED;
		assert_ok(op_vector_push(&from.accounts, account));
		assert_ok(op_profile_merge(&sum, &from, 0));
	}
	ck_assert_uint_eq(sum.runs.count, 1);
	ck_assert_int_eq(sum.runs.items->begin, 10);
	ck_assert_int_eq(sum.runs.items->monotonic_begin, 1);
	ck_assert_int_eq(sum.runs.items->end, 30);
	ck_assert(sum.runs.items->finished);
	ck_assert_uint_eq(sum.accounts.items->counters[OP_STORED], 7);
	ck_assert_uint_eq(sum.images.items->names, OP_NAMES_COMPLETE);
}

TEST(merging_rounds_times_down_to_the_coarser_resolution)
{
	op_auto(profile) struct op_profile fine = {}, sum = {};
	struct op_profile coarse = { .resolution = 60 * OP_SECOND };

	model_fill(&fine, 1, 1, 0, &(struct tally){});
	fine.counts.items->key.time = 61 * OP_SECOND;
	assert_ok(op_profile_merge(&sum, &fine, 0));
	assert_ok(op_profile_merge(&sum, &coarse, 0));
	fine.counts.items->key.time = 119 * OP_SECOND;
	assert_ok(op_profile_merge(&sum, &fine, 0));
	ck_assert_uint_eq(sum.counts.count, 1);
	ck_assert_int_eq(sum.counts.items->key.time, 60 * OP_SECOND);
	ck_assert_uint_eq(sum.counts.items->samples,
			  2 * fine.counts.items->samples);
}

TEST(very_deep_and_regular_stack_survives)
{
	const uint32_t depth = 1000000;
	op_auto(profile) struct op_profile in = {}, out = {};
	bool pushed = true;

	model_fill(&in, 1, 1, 0, &(struct tally){});
	in.stacks.count = 0;
	for (uint32_t i = 0; i < depth; i++)
		pushed &= !op_failed(op_vector_push(
			&in.stacks, (struct op_stack){ { i - 1, 0 } }));
	ck_assert(pushed);
	op_auto(vector) struct op_buffer file = encode(&in);

	assert_ok(decode(&file, 0, &out));
	ck_assert_uint_eq(out.stacks.items[depth - 1].key.caller, depth - 2);
}

TEST(any_changed_or_missing_byte_is_noticed)
{
	op_auto(vector) struct op_buffer file = made_up_segment(1, 20);

	for (size_t i = 0; i < file.count; i++) {
		struct op_buffer cut = { file.items, i, i };

		assert_fails(try_decode(&cut), OP_ERROR_DATA, "it");
		file.items[i] ^= 1 << i % 8;
		assert_fails(try_decode(&file), OP_ERROR_DATA, "is wrong");
		file.items[i] ^= 1 << i % 8;
	}
}

/* Uses every position in @file, so that the sanitizers see a wrong one. */
static bool use_if_accepted(const struct op_buffer *file, uint32_t unwanted)
{
	op_auto(profile) struct op_profile profile = {}, sum = {};
	struct tally tally = {};

	if (op_failed(decode(file, unwanted, &profile)))
		return false;
	model_tally(&profile, &tally);
	assert_ok(op_profile_merge(&sum, &profile, 0));
	assert_holds(&sum, tally);
	op_auto(vector) struct op_buffer again = encode(&profile);

	assert_ok(try_decode(&again));
	return true;
}

TEST(segment_changed_under_a_right_checksum_is_refused_or_safe)
{
	const int rounds = 6000;
	uint64_t seed = 1;
	int accepted = 0;

	for (int round = 0; round < rounds; round++) {
		op_auto(vector) struct op_buffer file =
			made_up_segment(round, round % 20 ? 6 : 100);

		for (int changes = 1 + round % 3; changes--;) {
			uint64_t random = unit_random(&seed);

			file.items[(random >> 8) % file.count] =
				round % 2 ? random : random % 8;
		}
		mend_checksum(&file);
		accepted += use_if_accepted(&file, round & ALL_DIMENSIONS);
	}
	ck_assert_int_gt(accepted, rounds / 20);
	ck_assert_int_lt(accepted, rounds - rounds / 20);
}

TEST(small_file_cannot_claim_much_memory)
{
	op_auto(vector) struct op_buffer file = made_up_segment(1, 1);
	struct op_reader in = op_reader_of(file.items, file.count);

	op_read_bytes(&in, HEADER_NUMBERS_AT);
	for (int i = 0; i < HEADER_NUMBERS; i++)
		op_read_uleb(&in);
	/* No texts, in a column that is said to unpack to 256 MiB. */
	memcpy(file.items + (in.at - file.items), "\0\x80\x80\x80\x80\x01\x01",
	       8);
	mend_checksum(&file);
	assert_fails(try_decode(&file), OP_ERROR_DATA, "limit");
}

TEST(newer_version_is_refused_as_such)
{
	op_auto(vector) struct op_buffer file = made_up_segment(1, 1);

	file.items[VERSION_AT]++;
	mend_checksum(&file);
	assert_fails(try_decode(&file), OP_ERROR_USAGE, "newer");
}
