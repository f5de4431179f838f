#include "libop/perf/op_parts.h"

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

struct op_parts op_parts_skip(struct op_ring *ring, uint64_t id,
			      struct op_ring *start)
{
	struct op_parts parts = {};
	struct part_record record;
	uint64_t reached = UINT64_MAX;

	for (*start = *ring; read_next(ring, &record) && record.id == id;
	     op_ring_skip(ring, record.header.size)) {
		if (record.part.kind == OP_PART_WALK) {
			*start = *ring;
			parts = (struct op_parts){ record.tid,
						   own_size(&record), 0 };
			reached = record.part.address;
		} else if (record.part.address >= reached) {
			parts.piece_count++;
			reached = record.part.address + own_size(&record);
		} else {
			/* Pieces climb, so the rest is of another stack. */
			reached = UINT64_MAX;
		}
	}
	return parts;
}

struct op_stack_copy op_parts_gather(const struct op_parts *parts,
				     struct op_ring start, unsigned char *to)
{
	struct op_stack_piece *pieces = (void *)(to + parts->walk_size);
	struct part_record record;

	op_ring_copy(&start, sizeof(record), to, parts->walk_size);
	op_ring_skip(&start, sizeof(record) + parts->walk_size);
	struct op_stack_copy stack = { start.data, start.size,
				       start.tail & (start.size - 1), 0, NULL };

	for (size_t i = 0; i < parts->piece_count && read_next(&start, &record);
	     i++) {
		pieces[i] =
			(struct op_stack_piece){ record.part.address,
						 stack.size + sizeof(record),
						 own_size(&record) };
		stack.size += record.header.size;
		op_ring_skip(&start, record.header.size);
	}
	return stack;
}
