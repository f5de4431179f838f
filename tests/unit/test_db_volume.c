/* The files of a history: large ones, and hostile ones. */
#include <sys/mman.h>
#include <xxhash.h>

#include "libop/db/op_timeline.h"
#include "libop/db/op_volume_write.h"
#include "libutil/op_file.h"
#include "tests/unit/db_history.h"
#include "tests/unit/unit.h"

static int pack(struct op_profile *profile)
{
	op_auto(volume_writer) struct op_volume_writer writer = {
		.fd = memfd_create("volume", MFD_CLOEXEC),
		.resolution = OP_SECOND,
	};

	assert_ok(op_timeline_spell_out(profile));
	assert_ok(op_volume_pack(&writer, profile));
	return writer.fd;
}

static int pack_flush(struct model_flush flush)
{
	op_auto(profile) struct op_profile profile = {};

	model_fill_flush(&profile, flush);
	return pack(&profile);
}

static struct op_error *merge_volumes(const int *files, size_t count, int into)
{
	op_auto(volume_writer) struct op_volume_writer writer = {
		.fd = into, .resolution = OP_SECOND
	};
	op_auto(volume_merge) struct op_volume_merge merge = {};

	for (size_t i = 0; i < count; i++) {
		op_auto(volume) struct op_volume volume = {};
		op_auto(profile) struct op_profile head = {};

		OP_TRY(op_volume_open(&volume, files[i], &head));
		OP_TRY(op_volume_merge_add(&merge, &writer, &volume, &head));
	}
	return op_volume_merge_write(&merge, &writer);
}

static struct op_error *add_piece(void *context, struct op_profile *piece)
{
	struct answer *answer = context;

	model_tally(piece, &answer->tally);
	answer->pieces++;
	return op_profile_merge(
		&answer->sum,
		&(struct op_profile){ .strings = piece->strings,
				      .runs = piece->runs,
				      .events = piece->events,
				      .accounts = piece->accounts },
		0);
}

static struct op_error *read_volume(int fd, uint32_t unwanted,
				    struct answer *ret)
{
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};
	const struct op_volume_reading reading = { OP_ALL_TIME, unwanted,
						   add_piece, ret,
						   &ret->summary.widened };

	OP_TRY(op_volume_open(&volume, fd, &head));
	return op_volume_read(&volume, &head, &reading);
}

TEST(merged_volumes_of_many_parts_hold_the_sum)
{
	static const uint32_t views[] = { 0, FLAT, OP_DIMENSION_CALLERS };
	const struct model_flush flushes[OP_VOLUME_FAN_IN] = {
		{ 1, 3 * OP_PART_ROWS, START + 58 * OP_SECOND },
		{ 2, 5, START },
		{ 3, 0, START },
		{ 4, OP_PART_ROWS, START + 59 * OP_SECOND },
	};
	op_auto(fd) int merged = memfd_create("merged", MFD_CLOEXEC);
	int files[OP_VOLUME_FAN_IN];

	for (int i = 0; i < OP_VOLUME_FAN_IN; i++)
		files[i] = pack_flush(flushes[i]);
	assert_ok(merge_volumes(files, OP_VOLUME_FAN_IN, merged));
	for (size_t view = 0; view < OP_COUNT_OF(views); view++) {
		op_auto(answer) struct answer answer = {};
		struct tally expected = {};

		for (int i = 0; i < OP_VOLUME_FAN_IN; i++)
			model_expect(flushes[i], OP_SECOND,
				     views[view] | OP_DIMENSION_CALL_SITES,
				     OP_ALL_TIME, &expected);
		assert_ok(read_volume(merged, views[view], &answer));
		assert_same_tally(answer.tally, expected);
	}
}

TEST(volume_of_a_million_counts_comes_in_pieces_with_one_account)
{
	const uint32_t rows = (1 << 20) + 1000;
	op_auto(profile) struct op_profile profile = {};
	op_auto(answer) struct answer answer = {};
	struct op_account account = { .counters[OP_STORED] = rows };

	model_fill_flush(&profile, (struct model_flush){ 1, 1, START });
	assert_ok(op_vector_push(&profile.accounts, account));
	assert_ok(op_vector_reserve(&profile.counts, rows));
	struct op_count count = profile.counts.items[0];

	count.samples = 1;
	for (count.key.cpu = 0; count.key.cpu < rows; count.key.cpu++)
		profile.counts.items[count.key.cpu] = count;
	profile.counts.count = rows;
	op_auto(fd) int fd = pack(&profile);

	assert_ok(read_volume(fd, OP_DIMENSION_CALLERS, &answer));
	ck_assert_int_eq(answer.pieces, 2);
	ck_assert_uint_eq(answer.tally.samples, rows);
	ck_assert_uint_eq(answer.sum.accounts.items->counters[OP_STORED], rows);
}

static int file_of(const struct op_buffer *bytes)
{
	int fd = memfd_create("changed", MFD_CLOEXEC);

	if (write(fd, bytes->items, bytes->count) != (ssize_t)bytes->count)
		ck_abort_msg("cannot write");
	return fd;
}

static struct op_buffer bytes_of(int fd)
{
	struct op_buffer bytes = {};

	lseek(fd, 0, SEEK_SET);
	assert_ok(op_read_all(fd, "volume", OP_SEGMENT_LIMIT, &bytes));
	return bytes;
}

TEST(any_changed_byte_of_a_volume_stops_its_merging)
{
	op_auto(fd) int whole = pack_flush((struct model_flush){ 1, 5, START });
	op_auto(vector) struct op_buffer bytes = bytes_of(whole);

	for (size_t i = 0; i < bytes.count; i++) {
		bytes.items[i] ^= 1 << i % 8;
		op_auto(fd) int changed = file_of(&bytes),
				out = memfd_create("out", MFD_CLOEXEC);

		assert_fails(merge_volumes(&changed, 1, out), OP_ERROR_DATA,
			     "it");
		bytes.items[i] ^= 1 << i % 8;
	}
}

static void put_checksum(unsigned char *at, const unsigned char *data,
			 size_t size)
{
	uint64_t sum = htole64(XXH3_64bits(data, size));

	memcpy(at, &sum, sizeof(sum));
}

/* Make the checksums of @changed right, which was @whole before. */
static void mend_checksums(struct op_buffer *changed,
			   const struct op_buffer *whole,
			   const struct op_volume *volume)
{
	unsigned char *bytes = changed->items;
	size_t index = 0, end = whole->count - 16;

	op_for_each (part, &volume->index.parts) {
		uint64_t sum = htole64(part->checksum);
		unsigned char *at =
			memmem(whole->items, whole->count, &sum, sizeof(sum));

		put_checksum(bytes + (at - whole->items), bytes + part->offset,
			     part->size);
		index += part->size;
	}
	put_checksum(bytes + end - 8, bytes + end - volume->head.count,
		     volume->head.count - 8);
	put_checksum(bytes + end, bytes + index, end - index);
}

static bool use_if_accepted(int good, int changed)
{
	op_auto(fd) int merged = memfd_create("merged", MFD_CLOEXEC);
	op_auto(answer) struct answer flat = {}, full = {}, sum = {};

	op_error_destroy(read_volume(changed, FLAT, &flat));
	op_error_destroy(read_volume(changed, 0, &full));
	if (op_failed(merge_volumes((int[]){ changed, good }, 2, merged)))
		return false;
	assert_ok(read_volume(merged, 0, &sum));
	return true;
}

TEST(volume_changed_under_right_checksums_is_refused_or_safe)
{
	const int rounds = 1500;
	op_auto(fd) int good =
		pack_flush((struct model_flush){ 1, 8, START - OP_SECOND });
	op_auto(vector) struct op_buffer whole = bytes_of(good);
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};
	uint64_t seed = 1;
	int accepted = 0;

	assert_ok(op_volume_open(&volume, good, &head));
	for (int round = 0; round < rounds; round++) {
		op_auto(vector) struct op_buffer bytes = bytes_of(good);

		for (int changes = 1 + round % 3; changes--;) {
			uint64_t random = unit_random(&seed);

			bytes.items[(random >> 8) % bytes.count] =
				round % 2 ? random : random % 8;
		}
		mend_checksums(&bytes, &whole, &volume);
		op_auto(fd) int changed = file_of(&bytes);

		accepted += use_if_accepted(good, changed);
	}
	ck_assert_int_gt(accepted, rounds / 20);
	ck_assert_int_lt(accepted, rounds - rounds / 20);
}

TEST(the_total_does_not_stand_in_for_stacks_where_sums_are_missing)
{
	op_auto(fd) int fd = pack_flush((struct model_flush){ 1, 8, START });
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};
	op_auto(answer) struct answer answer = {};
	const struct op_volume_reading reading = { OP_ALL_TIME,
						   OP_DIMENSION_TIME, add_piece,
						   &answer,
						   &answer.summary.widened };
	size_t kept = 0;

	assert_ok(op_volume_open(&volume, fd, &head));
	op_for_each (part, &volume.index.parts)
		if (part->kind != OP_STREAM_SUMS)
			volume.index.parts.items[kept++] = *part;
	volume.index.parts.count = kept;
	assert_ok(op_volume_read(&volume, &head, &reading));
	ck_assert_uint_eq(answer.tally.samples, volume.index.samples);
}
