#include "libop/perf/op_wait_record.h"

/* After 146 years of uptime. Later times would overflow as they are stored. */
#define LATEST_END (UINT64_C(1) << 62)

/* With the fields that op_sampler.c asks for. */
struct wait_record {
	struct perf_event_header header;
	uint64_t id, address;
	uint32_t pid, tid;
	uint64_t time;
	struct op_wait wait;
};

void op_wait_to_sample(const struct op_wait *wait, int64_t clock_offset,
		       struct op_record *record)
{
	struct op_sample_record *sample = &record->sample;

	if (wait->depth > OP_WAIT_FRAMES || wait->begin >= wait->end ||
	    wait->woken < wait->begin || wait->woken > wait->end ||
	    wait->end > LATEST_END) {
		record->type = OP_RECORD_DAMAGED_SAMPLE;
		return;
	}
	sample->wait =
		(struct op_wait_times){ (int64_t)wait->begin + clock_offset,
					(int64_t)wait->woken + clock_offset,
					(int64_t)wait->end + clock_offset };
	sample->weight = wait->weight;
	sample->cgroup = wait->cgroup;
	sample->address = wait->depth ? wait->chain[0] : 0;
	sample->chain = wait->chain;
	sample->chain_length = wait->depth;
	sample->max_chain_length = OP_WAIT_FRAMES;
	sample->in_kernel = true;
	sample->in_guest = false;
}

void op_wait_decode(const struct perf_event_header *header,
		    int64_t clock_offset, struct op_record *record)
{
	const struct wait_record *whole = (const void *)header;
	const size_t fixed = offsetof(struct wait_record, wait.chain);

	if (header->size < fixed ||
	    whole->wait.depth > (header->size - fixed) / sizeof(uint64_t))
		record->type = OP_RECORD_DAMAGED_SAMPLE;
	else
		op_wait_to_sample(&whole->wait, clock_offset, record);
}
