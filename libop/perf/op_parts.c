#include "libop/perf/op_parts.h"

#include <string.h>

#include "libop/perf/op_walk_parts.h"

/* With the fields that op_sampler.c asks for. */
struct part_record {
	struct perf_event_header header;
	uint64_t id, address;
	uint32_t pid, tid;
	uint64_t time;
	struct op_part part;
};

static bool read_next(struct op_ring *ring, struct part_record *ret)
{
	if (op_ring_next_size(ring) < sizeof(*ret))
		return false;
	op_ring_copy(ring, 0, ret, sizeof(*ret));
	return ret->header.type == PERF_RECORD_SAMPLE;
}

static size_t own_size(const struct part_record *record)
{
	return record->header.size - sizeof(*record);
}

/* Pieces come in order, with holes where pages are missing. */
static bool continues(const struct op_parts *parts, size_t so_far,
		      const struct part_record *piece)
{
	uint64_t offset = piece->part.address - parts->stack_base;

	return parts->walk_size && offset >= so_far &&
	       offset <= OP_MAX_HANDED_STACK;
}

struct op_parts op_parts_skip(struct op_ring *ring, uint64_t id,
			      struct op_ring *start)
{
	struct op_parts parts = {};
	struct part_record record;

	for (*start = *ring; read_next(ring, &record) && record.id == id;
	     op_ring_skip(ring, record.header.size)) {
		if (record.part.kind == OP_PART_WALK) {
			*start = *ring;
			parts = (struct op_parts){ record.tid,
						   own_size(&record), 0,
						   record.part.address };
		} else if (continues(&parts, parts.stack_size, &record)) {
			parts.stack_size = record.part.address -
					   parts.stack_base + own_size(&record);
		}
	}
	return parts;
}

void op_parts_gather(const struct op_parts *parts, struct op_ring start,
		     uint64_t end, unsigned char *to)
{
	unsigned char *stack = to + parts->walk_size;
	struct part_record record;
	size_t filled = 0;

	for (; start.tail != end && read_next(&start, &record);
	     op_ring_skip(&start, record.header.size)) {
		size_t offset = record.part.address - parts->stack_base;

		if (record.part.kind == OP_PART_WALK) {
			op_ring_copy(&start, sizeof(record), to,
				     parts->walk_size);
		} else if (continues(parts, filled, &record)) {
			memset(stack + filled, 0, offset - filled);
			op_ring_copy(&start, sizeof(record), stack + offset,
				     own_size(&record));
			filled = offset + own_size(&record);
		}
	}
}
