#include "libop/perf/op_aux_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

struct op_error *op_aux_ring_map(int fd, const struct op_ring *ring,
				 size_t size, bool overwrites,
				 struct op_aux_ring *ret)
{
	off_t offset = getpagesize() + ring->size;

	ring->control->aux_offset = offset;
	ring->control->aux_size = size;
	/* The kernel overwrites a ring whose reader cannot write to it. */
	void *data = mmap(NULL, size, PROT_READ | (overwrites ? 0 : PROT_WRITE),
			  MAP_SHARED, fd, offset);

	if (data == MAP_FAILED)
		return op_error_os(errno, "cannot map a %zu KiB trace buffer",
				   size / 1024);
	*ret = (struct op_aux_ring){ ring->control, data, .size = size };
	return NULL;
}

void op_aux_ring_unmap(struct op_aux_ring *ring)
{
	if (ring->data)
		munmap(ring->data, ring->size);
	free(ring->copy);
	*ring = (struct op_aux_ring){};
}

/* The trace is read only after this, which the driver's barrier matches. */
static uint64_t read_head(const struct op_aux_ring *ring)
{
	return __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
}

static struct op_aux_piece piece_of(const struct op_aux_ring *ring,
				    unsigned char *data, uint64_t offset,
				    size_t size)
{
	size_t from = offset & (ring->size - 1);
	size_t before_wrap = OP_MIN(size, ring->size - from);

	return (struct op_aux_piece){ offset,
				      size,
				      { { data + from, before_wrap },
					{ data, size - before_wrap } } };
}

struct op_aux_piece op_aux_ring_peek(const struct op_aux_ring *ring)
{
	/* A 32-bit kernel's positions wrap at 4 GiB; distances never do. */
	uint32_t unread = read_head(ring) - ring->position;
	size_t size = OP_MIN(unread, ring->size);

	return piece_of(ring, ring->data, ring->position + unread - size, size);
}

void op_aux_ring_release(struct op_aux_ring *ring,
			 const struct op_aux_piece *piece)
{
	ring->position = piece->offset + piece->size;
	__atomic_store_n(&ring->control->aux_tail, ring->position,
			 __ATOMIC_SEQ_CST);
}

/*
 * The head of a ring that overwrites is a place in it, and counts no laps. But
 * a lap changes what lies beyond the @fresh bytes, which began as zeros.
 */
static bool has_lapped(const struct op_aux_ring *ring, size_t fresh)
{
	struct op_aux_piece rest = piece_of(
		ring, ring->data, ring->position + fresh, ring->size - fresh);

	for (size_t i = 0; i < OP_COUNT_OF(rest.parts); i++) {
		const unsigned char *now = rest.parts[i].iov_base;

		if (memcmp(now, ring->copy + (now - ring->data),
			   rest.parts[i].iov_len) != 0)
			return true;
	}
	return false;
}

struct op_error *op_aux_ring_snapshot(struct op_aux_ring *ring,
				      struct op_aux_piece *ret)
{
	if (!ring->copy && !(ring->copy = calloc(1, ring->size)))
		return op_error_nomem();
	uint64_t fresh = (read_head(ring) - ring->position) & (ring->size - 1);

	/* How many laps is not known. Two are sure to show as a gap. */
	if (has_lapped(ring, fresh))
		fresh += 2 * (uint64_t)ring->size;
	ring->position += fresh;
	size_t size = fresh ? OP_MIN(ring->position, ring->size) : 0;

	memcpy(ring->copy, ring->data, size);
	*ret = piece_of(ring, ring->copy, ring->position - size, size);
	return NULL;
}
