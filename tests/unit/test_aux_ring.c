/* The AUX reader, on a ring that is written as the driver writes it. */
#include <string.h>

#include "libop/perf/op_aux_ring.h"
#include "tests/unit/unit.h"

enum {
	SIZE = 256
};

static struct perf_event_mmap_page control;
static unsigned char data[SIZE];
static struct op_aux_ring ring;
static uint64_t written, head_mask;

/* No stretch of it is like another. */
static unsigned char byte_at(uint64_t position)
{
	position = (position + 1) * 0x9e3779b97f4a7c15ULL;
	return (position ^ position >> 29) * 0xbf58476d1ce4e5b9ULL >> 56;
}

static void start(uint64_t position, uint64_t mask)
{
	memset(data, 0, SIZE);
	control.aux_head = control.aux_tail = position & mask;
	ring = (struct op_aux_ring){ &control, data, SIZE, position, NULL };
	written = position;
	head_mask = mask;
}

static void overwrite(size_t count)
{
	for (; count; count--, written++)
		data[written % SIZE] = byte_at(written);
	control.aux_head = written & head_mask;
}

/* Returns how much there was room for. */
static size_t append(size_t count)
{
	size_t room = SIZE - ((written - control.aux_tail) & head_mask);

	overwrite(OP_MIN(count, room));
	return OP_MIN(count, room);
}

static void assert_is_latest(const struct op_aux_piece *piece, size_t size)
{
	uint64_t position = written - size;

	ck_assert_uint_eq(piece->size, size);
	for (size_t part = 0; part < 2; part++) {
		const unsigned char *bytes = piece->parts[part].iov_base;
		size_t wrong = 0;

		for (size_t i = 0; i < piece->parts[part].iov_len; i++)
			wrong += bytes[i] != byte_at(position++);
		ck_assert_uint_eq(wrong, 0);
	}
	ck_assert_uint_eq(position, written);
}

static void take(size_t size)
{
	struct op_aux_piece piece = op_aux_ring_peek(&ring);

	assert_is_latest(&piece, size);
	ck_assert_uint_eq(piece.offset, written - size);
	op_aux_ring_release(&ring, &piece);
}

static struct op_aux_piece snapshot(size_t size)
{
	struct op_aux_piece piece;

	ck_assert_ptr_null(op_aux_ring_snapshot(&ring, &piece));
	assert_is_latest(&piece, size);
	return piece;
}

TEST(pieces_of_every_size_come_whole_around_the_end)
{
	start(0, UINT64_MAX);
	for (size_t size = 0; size <= SIZE; size++) {
		ck_assert_uint_eq(append(size), size);
		take(size);
	}
}

TEST(a_head_of_32_bits_wraps_and_the_offsets_go_on)
{
	start((UINT64_C(1) << 32) - 300, UINT32_MAX);
	for (int i = 0; i < 6; i++)
		take(append(100));
	ck_assert_uint_eq(control.aux_head, 300);
	ck_assert_uint_eq(ring.position, (UINT64_C(1) << 32) + 300);
}

TEST(a_full_ring_truncates_until_it_is_released)
{
	start(40, UINT64_MAX);
	ck_assert_uint_eq(append(1000), SIZE);
	struct op_aux_piece piece = op_aux_ring_peek(&ring);

	ck_assert_uint_eq(append(1), 0);
	assert_is_latest(&piece, SIZE);
	op_aux_ring_release(&ring, &piece);
	ck_assert_uint_eq(append(30), 30);
	take(30);
}

TEST(what_comes_while_a_piece_is_held_is_left_for_the_next)
{
	start(0, UINT64_MAX);
	append(100);
	struct op_aux_piece piece = op_aux_ring_peek(&ring);

	ck_assert_uint_eq(append(1000), SIZE - 100);
	op_aux_ring_release(&ring, &piece);
	take(SIZE - 100);
}

TEST(a_head_that_is_too_far_ahead_gives_one_ring)
{
	start(0, UINT64_MAX);
	overwrite(SIZE + 70);
	take(SIZE);
}

TEST(snapshots_overlap_until_the_ring_has_lapped)
{
	start(0, SIZE - 1);
	snapshot(0);
	overwrite(100);
	ck_assert_uint_eq(snapshot(100).offset, 0);
	snapshot(0);
	overwrite(50);
	ck_assert_uint_eq(snapshot(150).offset, 0);
	overwrite(200);
	ck_assert_uint_eq(snapshot(SIZE).offset, 350 - SIZE);
	overwrite(SIZE + 10);
	ck_assert_uint_gt(snapshot(SIZE).offset, 350);
	free(ring.copy);
}

TEST(whole_laps_are_seen_although_the_head_is_where_it_was)
{
	start(0, SIZE - 1);
	overwrite(3 * (size_t)SIZE);
	uint64_t end = snapshot(SIZE).offset + SIZE;

	overwrite(SIZE);
	ck_assert_uint_gt(snapshot(SIZE).offset, end);
	free(ring.copy);
}

TEST(a_snapshot_keeps_its_bytes_when_the_trace_goes_on)
{
	start(0, SIZE - 1);
	overwrite(300);
	struct op_aux_piece piece = snapshot(SIZE);

	memset(data, 0xff, SIZE);
	assert_is_latest(&piece, SIZE);
	free(ring.copy);
}
