#include "libop/perf/op_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

struct op_error *op_ring_map(int fd, size_t size, struct op_ring *ret)
{
	size_t page = getpagesize();
	void *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  fd, 0);

	if (base == MAP_FAILED) {
		int cause = errno;
		struct op_error *err =
			op_error_os(cause, "cannot map a %zu KiB sample buffer",
				    size / 1024);

		if (cause != EPERM)
			return err;
		return op_error_hint(err,
				     "it exceeds your locked-memory allowance: "
				     "raise 'ulimit -l' or the sysctl "
				     "kernel.perf_event_mlock_kb");
	}
	*ret = (struct op_ring){ .control = base,
				 .data = (unsigned char *)base + page,
				 .size = size };
	ret->head = ret->tail = ret->control->data_tail;
	return NULL;
}

void op_ring_unmap(struct op_ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	*ring = (struct op_ring){};
}

static uint64_t written(const struct op_ring *ring)
{
	uint64_t head =
		__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	/* A 32-bit kernel's positions wrap at 4 GiB; distances never do. */
	return ring->tail + (uint32_t)(head - ring->tail);
}

void op_ring_begin(struct op_ring *ring)
{
	ring->head = written(ring);
}

size_t op_ring_next_size(struct op_ring *ring)
{
	struct perf_event_header header;

	if (ring->head == ring->tail)
		return 0;
	op_ring_copy(ring, 0, &header, sizeof(header));
	if (header.size >= sizeof(header) && header.size % 8 == 0 &&
	    header.size <= ring->head - ring->tail)
		return header.size;
	ring->tail = ring->head; /* nothing tells where the next one starts */
	return 0;
}

void op_ring_copy(const struct op_ring *ring, size_t offset, void *to,
		  size_t size)
{
	size_t from = (ring->tail + offset) & (ring->size - 1);
	size_t before_wrap = OP_MIN(size, ring->size - from);

	memcpy(to, ring->data + from, before_wrap);
	if (before_wrap < size)
		memcpy((char *)to + before_wrap, ring->data,
		       size - before_wrap);
}

size_t op_ring_used(const struct op_ring *ring)
{
	return written(ring) - ring->control->data_tail;
}

size_t op_ring_end(struct op_ring *ring)
{
	uint64_t old_tail = ring->control->data_tail;

	if (old_tail == ring->tail && ring->head == ring->tail)
		return ring->size;
	__atomic_store_n(&ring->control->data_tail, ring->tail,
			 __ATOMIC_SEQ_CST);
	return ring->size - OP_MIN(written(ring) - old_tail, ring->size);
}
