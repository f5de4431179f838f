#include "libop/perf/op_record.h"

#include <sys/sysmacros.h>

#include "libutil/op_bytes.h"

static uint32_t read_u32(struct op_reader *in)
{
	return op_read_uint(in, 4);
}

static uint64_t read_u64(struct op_reader *in)
{
	return op_read_uint(in, 8);
}

static void skip_fields(struct op_reader *in, uint64_t present)
{
	op_read_bytes(in, sizeof(uint64_t) * __builtin_popcountll(present));
}

static void read_task(struct op_reader *in, struct op_record *record)
{
	record->pid = read_u32(in);
	record->tid = read_u32(in);
}

/* The copy of the stack stays in the ring, so its size reads as 0 here. */
static void decode_stack(struct op_reader *in,
			 const struct perf_event_attr *attr,
			 struct op_sample_record *sample)
{
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		sample->chain_length = read_u32(in);
		read_u32(in);
		sample->max_chain_length = attr->sample_max_stack;
		sample->chain = op_read_bytes(
			in, sample->chain_length * (uint64_t)sizeof(uint64_t));
	}
	if (attr->sample_type & PERF_SAMPLE_REGS_USER &&
	    (sample->abi = read_u64(in))) {
		sample->register_mask = attr->sample_regs_user;
		sample->registers = (const void *)in->at;
		skip_fields(in, sample->register_mask);
	}
	skip_fields(in, attr->sample_type & PERF_SAMPLE_STACK_USER);
}

static void decode_sample(struct op_reader *in, uint16_t misc,
			  const struct perf_event_attr *attr,
			  struct op_record *record)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct op_sample_record *sample = &record->sample;
	uint64_t fields = attr->sample_type;

	*sample = (struct op_sample_record){
		.weight = attr->sample_period,
		.in_kernel = mode == PERF_RECORD_MISC_KERNEL,
		.in_guest = mode != PERF_RECORD_MISC_KERNEL &&
			    mode != PERF_RECORD_MISC_USER,
	};
	skip_fields(in, fields & PERF_SAMPLE_IDENTIFIER);
	if (fields & PERF_SAMPLE_IP)
		sample->address = read_u64(in);
	if (fields & PERF_SAMPLE_TID)
		read_task(in, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time = read_u64(in);
	if (fields & PERF_SAMPLE_PERIOD)
		sample->weight = read_u64(in);
	decode_stack(in, attr, sample);
	if (fields & PERF_SAMPLE_CGROUP)
		sample->cgroup = read_u64(in);
	record->type = in->failed ? OP_RECORD_DAMAGED_SAMPLE : OP_RECORD_SAMPLE;
}

static void read_identity(struct op_reader *in, uint16_t misc,
			  struct op_file_identity *identity)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = read_u32(in);
		const void *id = op_read_bytes(in, OP_MAX_MAPPED_BUILD_ID);

		if (id && size <= OP_MAX_MAPPED_BUILD_ID) {
			memcpy(identity->build_id, id, size);
			identity->build_id_size = size;
		}
		return;
	}
	uint32_t major = read_u32(in);

	identity->device = makedev(major, read_u32(in));
	identity->inode = read_u64(in);
	read_u64(in); /* the generation, which few file systems tell us */
}

static enum op_record_type decode_mmap(struct op_reader *in, uint16_t misc,
				       struct op_record *record)
{
	struct op_mmap_record *map = &record->mmap;

	*map = (struct op_mmap_record){};
	read_task(in, record);
	map->start = read_u64(in);
	map->size = read_u64(in);
	map->offset = read_u64(in);
	read_identity(in, misc, &map->identity);
	read_u64(in); /* protection and flags */
	map->path = op_read_string(in);
	return OP_RECORD_MMAP;
}

static void read_family(struct op_reader *in, struct op_record *record)
{
	record->pid = read_u32(in);
	record->parent.pid = read_u32(in);
	record->tid = read_u32(in);
	record->parent.tid = read_u32(in);
}

static enum op_record_type decode_kernel_code(struct op_reader *in,
					      struct op_record *record)
{
	record->code.start = read_u64(in);
	record->code.size = read_u32(in);
	op_read_uint(in, 2); /* BPF or a trampoline */
	record->code.removed =
		op_read_uint(in, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	record->code.name = op_read_string(in);
	return OP_RECORD_KERNEL_CODE;
}

static enum op_record_type decode_body(struct op_reader *in,
				       const struct perf_event_header *header,
				       struct op_record *record)
{
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return decode_mmap(in, header->misc, record);
	case PERF_RECORD_COMM:
		read_task(in, record);
		record->comm = op_read_string(in);
		return header->misc & PERF_RECORD_MISC_COMM_EXEC ?
			       OP_RECORD_EXEC :
			       OP_RECORD_COMM;
	case PERF_RECORD_FORK:
		read_family(in, record);
		return OP_RECORD_FORK;
	case PERF_RECORD_EXIT:
		read_family(in, record);
		return OP_RECORD_EXIT;
	case PERF_RECORD_LOST:
		read_u64(in); /* an event's id */
		record->lost.records = read_u64(in);
		record->lost.until = 0;
		return OP_RECORD_LOST_SAMPLES;
	case PERF_RECORD_THROTTLE:
		return OP_RECORD_THROTTLE;
	case PERF_RECORD_KSYMBOL:
		return decode_kernel_code(in, record);
	case PERF_RECORD_CGROUP:
		record->cgroup.id = read_u64(in);
		record->cgroup.path = op_read_string(in);
		return OP_RECORD_CGROUP;
	default:
		return OP_RECORD_OTHER;
	}
}

/* Records other than samples end with the time and the fields after it. */
static void read_trailing_time(struct op_reader in, uint64_t fields,
			       struct op_record *record)
{
	uint64_t from_time = PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER;
	size_t size =
		sizeof(uint64_t) * __builtin_popcountll(fields & from_time);

	if (!(fields & PERF_SAMPLE_TIME) || op_reader_left(&in) < size)
		return;
	in.at = in.end - size;
	record->time = read_u64(&in);
}

static struct op_reader body_of(const struct perf_event_header *header)
{
	return op_reader_of(header + 1, OP_MAX(header->size, sizeof(*header)) -
						sizeof(*header));
}

void op_record_decode(const struct perf_event_header *header,
		      const struct perf_event_attr *attr,
		      struct op_record *record)
{
	struct op_reader in = body_of(header);

	if (header->type == PERF_RECORD_SAMPLE) {
		decode_sample(&in, header->misc, attr, record);
		return;
	}
	if (attr->sample_id_all)
		read_trailing_time(in, attr->sample_type, record);
	record->type = decode_body(&in, header, record);
	if (in.failed) {
		record->type = OP_RECORD_GAP;
		record->lost.records = 1;
		record->lost.until = record->time + 1;
	}
}

uint64_t op_record_event_id(const struct perf_event_header *header)
{
	struct op_reader in = body_of(header);

	if (header->type != PERF_RECORD_SAMPLE && op_reader_left(&in) >= 8)
		in.at = in.end - 8;
	return read_u64(&in);
}
