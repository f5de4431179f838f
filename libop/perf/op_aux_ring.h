/*
 * op_aux_ring.h: the reading side of an AUX ring, into which hardware writes a
 * trace. It belongs to an ordinary ring, whose control page it shares.
 * No locking.
 */
#ifndef OP_AUX_RING_H
#define OP_AUX_RING_H
#include <sys/uio.h>

#include "libop/perf/op_ring.h"

/** Distances must fit in the 32 bits that some kernels count in. */
#define OP_MAX_AUX_RING_SIZE (UINT32_C(1) << 30)

/** A zeroed one is unmapped. Tests may fill one in by hand. */
struct op_aux_ring {
	struct perf_event_mmap_page *control;
	unsigned char *data;
	size_t size; /* of data; a power of two */
	uint64_t position; /* in the trace, up to which it has been read */
	unsigned char *copy; /* of data, at the last snapshot */
};

/** A stretch of a trace. Its second part is empty unless it wraps. */
struct op_aux_piece {
	uint64_t offset; /* in the trace */
	size_t size;
	struct iovec parts[2];
};

/**
 * Map @size bytes for the event @fd, whose ordinary ring is @ring. With
 * @overwrites the hardware goes round and round, for snapshots. Otherwise the
 * kernel disables the event when the ring is full, and the caller must enable
 * it again after op_aux_ring_release().
 */
struct op_error *op_aux_ring_map(int fd, const struct op_ring *ring,
				 size_t size, bool overwrites,
				 struct op_aux_ring *ret);
void op_aux_ring_unmap(struct op_aux_ring *ring);

/** What the kernel has published and has not been released. It may be empty. */
struct op_aux_piece op_aux_ring_peek(const struct op_aux_ring *ring);
/** Let the hardware write over @piece. */
void op_aux_ring_release(struct op_aux_ring *ring,
			 const struct op_aux_piece *piece);

/**
 * Copy all that a ring that overwrites holds; nothing if it has not changed.
 * Its events must be disabled meanwhile: only that publishes its head. @ret is
 * valid until the next snapshot. Its offset shows how it overlaps the last one;
 * if trace was lost in between, it lies past that one's end.
 */
struct op_error *op_aux_ring_snapshot(struct op_aux_ring *ring,
				      struct op_aux_piece *ret);
#endif
