#include "trace/report/ring.h"

#include <errno.h>

#include "libutil/op_file.h"

enum {
	READ_SIZE = 64 << 10,
	LARGEST_CHUNK = 64 << 20,
	/* A page's commit word: its length, and what was lost before it. */
	LENGTH_MASK = (1 << 27) - 1,
	LOSS_IS_COUNTED = 1 << 30,
	/* A record's first word: 5 bits of type or length, and 27 of time. */
	DELTA_BITS = 27,
	TYPE_LONG = 0,
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
};
#define FOLLOWS_LOSS (UINT32_C(1) << 31)
#define ABSOLUTE_STAMP_MASK ((UINT64_C(1) << 59) - 1)

static uint64_t load(const struct trace_ring *ring, const void *at, size_t size)
{
	return trace_load(at, size, ring->file->big_endian);
}

/* Leaves @buffer empty if the file does not have that much. */
static struct op_error *fill(struct trace_ring *ring, struct op_buffer *buffer,
			     size_t size)
{
	buffer->count = 0;
	if (size > ring->file->size - OP_MIN(ring->offset, ring->file->size)) {
		ring->cut = true;
		return NULL;
	}
	OP_TRY(op_vector_reserve(buffer, size));
	if (op_read_at(ring->file->fd, buffer->items, size, ring->offset))
		buffer->count = size;
	else if (errno == ENODATA)
		ring->cut = true;
	else
		return op_error_os(errno, "cannot read the trace");
	ring->offset += size;
	return NULL;
}

static size_t share_of_room(const struct trace_ring *ring)
{
	return TRACE_ROOM_FOR_RINGS / OP_MAX(ring->file->rings.count, 1);
}

static struct op_error *read_plain(struct trace_ring *ring)
{
	uint64_t left = ring->place->offset + ring->place->size - ring->offset;
	size_t most = ring->place->page_size;

	if (most < READ_SIZE && share_of_room(ring) >= READ_SIZE)
		most = READ_SIZE;

	return left ? fill(ring, &ring->pages, OP_MIN(left, most)) : NULL;
}

static struct op_error *read_chunk(struct trace_ring *ring)
{
	struct op_buffer *packed = &ring->packed;

	ring->chunks_left--;
	OP_TRY(fill(ring, packed, 8));
	if (ring->cut)
		return NULL;
	size_t packed_size = load(ring, packed->items, 4);
	size_t size = load(ring, packed->items + 4, 4);

	if (!size || !packed_size ||
	    OP_MAX(size, packed_size) >
		    OP_MIN(share_of_room(ring), (size_t)LARGEST_CHUNK)) {
		ring->damaged_pages += ring->chunks_left + 1ULL;
		ring->chunks_left = 0;
		return NULL;
	}
	OP_TRY(fill(ring, packed, packed_size));
	OP_TRY(op_vector_reserve(&ring->pages, size));
	if (dat_unpack(ring->file,
		       (struct trace_bytes){ packed->items, packed->count },
		       ring->pages.items, size))
		ring->pages.count = size;
	else if (!ring->cut)
		ring->damaged_pages += (size - 1) / ring->place->page_size + 1;
	return NULL;
}

static struct op_error *read_pages(struct trace_ring *ring)
{
	ring->pages.count = ring->next_page = 0;
	if (!ring->place->compressed)
		return ring->cut ? NULL : read_plain(ring);
	while (!ring->pages.count && ring->chunks_left && !ring->cut)
		OP_TRY(read_chunk(ring));
	return NULL;
}

static void open_page(struct trace_ring *ring)
{
	const unsigned char *page = ring->pages.items + ring->next_page;
	size_t page_size = ring->place->page_size, word = ring->file->long_size;
	size_t size = OP_MIN(page_size, ring->pages.count - ring->next_page);
	size_t header = 8 + word;

	ring->next_page += size;
	ring->at = ring->end = page;
	if (size < header)
		return;
	uint64_t commit = load(ring, page + 8, word);
	size_t length = commit & LENGTH_MASK;

	if (length > page_size - header) {
		ring->damaged_pages++;
		return;
	}
	ring->clock = load(ring, page, 8);
	ring->at = page + header;
	ring->end = page + OP_MIN(header + length, size);
	if (!(commit & FOLLOWS_LOSS))
		return;
	ring->follows_loss = true;
	if (commit & LOSS_IS_COUNTED && header + length + word <= size)
		ring->lost += load(ring, ring->end, word);
}

static int64_t time_of(const struct dat_file *file, uint64_t clock)
{
	unsigned shift = file->tsc_shift;

	if (file->tsc_multiplier && shift <= 32)
		clock = ((clock & UINT32_MAX) * file->tsc_multiplier >> shift) +
			((clock >> 32) * file->tsc_multiplier << (32 - shift));
	return (int64_t)((clock + file->time_offset) & INT64_MAX);
}

/* The last record of a page that the file's end cuts is no damage. */
static bool abandon_page(struct trace_ring *ring)
{
	bool cut = ring->next_page % ring->place->page_size;

	ring->damaged_pages += !cut;
	ring->at = ring->end;
	return false;
}

/* Step over one entry of the page. True if it is a record. */
static bool take_entry(struct trace_ring *ring)
{
	size_t left = ring->end - ring->at;

	if (left < 8)
		return abandon_page(ring);
	uint32_t word = load(ring, ring->at, 4);
	uint64_t second = load(ring, ring->at + 4, 4);
	bool big = ring->file->big_endian;
	uint32_t type = big ? word >> DELTA_BITS : word & 31;
	uint32_t delta = big ? word & LENGTH_MASK : word >> 5;

	if (type >= TYPE_TIME_EXTEND) {
		uint64_t time = (second << DELTA_BITS) + delta;

		ring->clock =
			time + (type == TYPE_TIME_EXTEND ?
					ring->clock :
					ring->clock & ~ABSOLUTE_STAMP_MASK);
		ring->at += 8;
		return false;
	}
	if (type == TYPE_PADDING) {
		ring->clock += delta;
		ring->at += delta ? OP_MIN(second + 4, left) : left;
		return false;
	}
	size_t header = type == TYPE_LONG ? 8 : 4;
	uint64_t size = type == TYPE_LONG ? (second - 1) & ~3ULL : type * 4ULL;

	if (size > left - header)
		return abandon_page(ring);
	ring->clock += delta;
	ring->data = ring->at + header;
	ring->size = size;
	ring->at = ring->data + size;
	return true;
}

struct op_error *trace_ring_advance(struct trace_ring *ring)
{
	ring->data = NULL;
	ring->follows_loss = false;
	ring->lost = 0;
	for (;;) {
		while (ring->at != ring->end)
			if (take_entry(ring)) {
				ring->time = time_of(ring->file, ring->clock);
				return NULL;
			}
		if (ring->next_page == ring->pages.count)
			OP_TRY(read_pages(ring));
		if (!ring->pages.count)
			return NULL;
		open_page(ring);
	}
}

struct op_error *trace_ring_start(struct trace_ring *ring,
				  const struct dat_file *file,
				  const struct dat_ring *place)
{
	trace_ring_clear(ring);
	*ring = (struct trace_ring){ .file = file,
				     .place = place,
				     .offset = place->offset };
	if (place->compressed) {
		OP_TRY(fill(ring, &ring->packed, 4));
		if (!ring->cut)
			ring->chunks_left = load(ring, ring->packed.items, 4);
	}
	return trace_ring_advance(ring);
}

void trace_ring_clear(struct trace_ring *ring)
{
	op_vector_clear(&ring->pages);
	op_vector_clear(&ring->packed);
}
