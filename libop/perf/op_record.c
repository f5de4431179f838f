#include "libop/perf/op_record.h"

#include <sys/sysmacros.h>

/* Newer than some of the headers that we are built with. */
enum {
	FORMAT_LOST = 1 << 4,
	BRANCH_COUNTERS = 1 << 19,
};

#define PLAIN_FIELDS                                                           \
	((uint64_t)PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
	 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |                \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

/* Without the instruction, gcc calls a function even for one or two bits. */
static inline unsigned int count_bits(uint64_t bits)
{
	unsigned int count = 0;

	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

static inline void skip_fields(struct op_fields *in, uint64_t present)
{
	if (present)
		op_fields_take(in, count_bits(present), sizeof(uint64_t));
}

static inline void read_task(struct op_fields *in, struct op_record *record)
{
	record->pid = op_field32(in);
	record->tid = op_field32(in);
}

static const uint64_t *read_words(struct op_fields *in, uint64_t count)
{
	uint64_t *words =
		(void *)op_fields_take(in, count, sizeof(uint64_t)).bytes.at;

	for (size_t i = 0; in->big_endian && words && i < count; i++)
		words[i] = be64toh(words[i]);
	return words;
}

static struct op_fields read_counts(struct op_fields *in, uint64_t format)
{
	struct op_fields counts = *in;
	uint64_t members = format & PERF_FORMAT_GROUP ? op_field64(in) : 1;
	uint32_t words =
		1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST));

	skip_fields(in, format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
				  PERF_FORMAT_TOTAL_TIME_RUNNING));
	op_fields_take(in, members, words * sizeof(uint64_t));
	counts.bytes.end = in->bytes.at;
	return counts;
}

static struct op_fields read_branches(struct op_fields *in, uint64_t type)
{
	uint64_t count = op_field64(in);

	skip_fields(in, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	struct op_fields branches =
		op_fields_take(in, count, sizeof(struct perf_branch_entry));

	if (type & BRANCH_COUNTERS)
		op_fields_take(in, count, sizeof(uint64_t));
	return branches;
}

static struct op_stack_copy read_stack(struct op_fields *in)
{
	uint64_t size = op_field64(in);

	/* The kernel copies whole words, and what follows is read as words. */
	if (size % sizeof(uint64_t))
		op_reader_fail(&in->bytes);
	const unsigned char *bytes = op_read_bytes(&in->bytes, size);
	uint64_t used = size ? op_field64(in) : 0;

	return (struct op_stack_copy){ .ring = bytes,
				       .ring_size = SIZE_MAX,
				       .size = OP_MIN(used, size) };
}

/* False if they have a form that hides where the next field starts. */
static bool read_registers(struct op_fields *in, uint64_t mask,
			   struct op_sample_record *sample)
{
	sample->abi = op_field64(in);
	if (sample->abi) {
		sample->register_mask = mask;
		sample->registers = read_words(in, __builtin_popcountll(mask));
	}
	return sample->abi <= PERF_SAMPLE_REGS_ABI_64;
}

static uint64_t read_cgroup(struct op_fields *in,
			    const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;
	struct op_sample_record unused;

	skip_fields(in, (fields & PERF_SAMPLE_WEIGHT_TYPE) != 0);
	skip_fields(in,
		    fields & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (fields & PERF_SAMPLE_REGS_INTR &&
	    !read_registers(in, attr->sample_regs_intr, &unused))
		return 0;
	skip_fields(in, fields & PERF_SAMPLE_PHYS_ADDR);
	return op_field64(in);
}

/* Without @extras, the copy of the stack was left in the ring. */
static void decode_stack(struct op_fields *in,
			 const struct perf_event_attr *attr,
			 struct op_sample_record *sample,
			 struct op_sample_extras *extras)
{
	uint64_t fields = attr->sample_type;

	if (extras && fields & PERF_SAMPLE_READ)
		extras->counts = read_counts(in, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		uint64_t length = op_field64(in);

		sample->chain = read_words(in, length);
		sample->chain_length = length;
		sample->max_chain_length = attr->sample_max_stack;
	}
	if (fields & PERF_SAMPLE_RAW)
		op_read_bytes(&in->bytes,
			      (op_field32(in) + UINT64_C(3)) / 8 * 8 + 4);
	if (extras && fields & PERF_SAMPLE_BRANCH_STACK)
		extras->branches = read_branches(in, attr->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER &&
	    !read_registers(in, attr->sample_regs_user, sample))
		return;
	if (extras && fields & PERF_SAMPLE_STACK_USER) {
		extras->stack = read_stack(in);
		sample->stack = &extras->stack;
	} else {
		skip_fields(in, fields & PERF_SAMPLE_STACK_USER);
	}
	if (fields & PERF_SAMPLE_CGROUP)
		sample->cgroup = read_cgroup(in, attr);
}

/* For all of it at once gcc uses rep stos, which is slow to start. */
static inline void clear_sample(struct op_sample_record *sample)
{
	const size_t half = sizeof(*sample) / 32 * 16;

	memset(sample, 0, half);
	memset((char *)sample + half, 0, sizeof(*sample) - half);
}

static void decode_sample(const struct op_saved_record *saved,
			  const struct perf_event_attr *attr,
			  struct op_record *record,
			  struct op_sample_extras *extras)
{
	uint16_t mode = saved->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct op_sample_record *sample = &record->sample;
	uint64_t fields = attr->sample_type;
	struct op_fields in = saved->body;

	clear_sample(sample);
	sample->weight = attr->sample_period;
	sample->in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	sample->in_guest = !sample->in_kernel && mode != PERF_RECORD_MISC_USER;
	skip_fields(&in, fields & PERF_SAMPLE_IDENTIFIER);
	if (fields & PERF_SAMPLE_IP)
		sample->address = op_field64(&in);
	if (fields & PERF_SAMPLE_TID)
		read_task(&in, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time = op_field64(&in);
	skip_fields(&in, fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
				   PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU) {
		record->cpu = op_field32(&in);
		op_field32(&in);
	}
	if (fields & PERF_SAMPLE_PERIOD)
		sample->weight = op_field64(&in);
	bool failed = in.bytes.failed;

	if (fields & ~PLAIN_FIELDS) {
		/* A copy, so that the common case stays in registers. */
		struct op_fields rest = in;

		decode_stack(&rest, attr, sample, extras);
		failed = rest.bytes.failed;
	}
	record->type = failed ? OP_RECORD_DAMAGED_SAMPLE : OP_RECORD_SAMPLE;
}

/*
 * The mark may be meant for another profiler: see op_build_id_mark.h. But perf
 * also marks records itself, so only the content tells. A build-id starts with
 * its size, mostly 16 or 20, and a device with numbers of 12 and 20 bits.
 */
static bool holds_build_id(const struct op_saved_record *saved,
			   const struct perf_event_attr *attr,
			   struct op_fields in)
{
	uint32_t major = op_field32(&in), minor = op_field32(&in);

	return saved->misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
	       (attr->build_id || major == 16 || major == 20 || major >> 12 ||
		minor >> 20);
}

static void read_identity(struct op_fields *in, bool is_build_id,
			  struct op_file_identity *identity)
{
	if (is_build_id) {
		uint8_t size = op_read_uint(&in->bytes, 4); /* its first byte */
		const void *id =
			op_read_bytes(&in->bytes, OP_MAX_MAPPED_BUILD_ID);

		if (id && size <= OP_MAX_MAPPED_BUILD_ID) {
			memcpy(identity->build_id, id, size);
			identity->build_id_size = size;
		}
		return;
	}
	uint32_t major = op_field32(in);

	identity->device = makedev(major, op_field32(in));
	identity->inode = op_field64(in);
	identity->generation = op_field64(in);
}

static enum op_record_type decode_mmap(struct op_fields *in,
				       const struct op_saved_record *saved,
				       const struct perf_event_attr *attr,
				       struct op_record *record)
{
	struct op_mmap_record *map = &record->mmap;

	*map = (struct op_mmap_record){};
	read_task(in, record);
	map->start = op_field64(in);
	map->size = op_field64(in);
	map->offset = op_field64(in);
	if (saved->type == PERF_RECORD_MMAP2) {
		read_identity(in, holds_build_id(saved, attr, *in),
			      &map->identity);
		op_field64(in); /* protection and flags */
	}
	map->path = op_read_string(&in->bytes);
	return OP_RECORD_MMAP;
}

static void read_family(struct op_fields *in, struct op_record *record)
{
	record->pid = op_field32(in);
	record->parent.pid = op_field32(in);
	record->tid = op_field32(in);
	record->parent.tid = op_field32(in);
}

static enum op_record_type decode_kernel_code(struct op_fields *in,
					      struct op_record *record)
{
	record->code.start = op_field64(in);
	record->code.size = op_field32(in);
	op_field(in, 2); /* BPF or a trampoline */
	record->code.removed =
		op_field(in, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	record->code.name = op_read_string(&in->bytes);
	return OP_RECORD_KERNEL_CODE;
}

static enum op_record_type decode_body(struct op_fields *in,
				       const struct op_saved_record *saved,
				       const struct perf_event_attr *attr,
				       struct op_record *record)
{
	switch (saved->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return decode_mmap(in, saved, attr, record);
	case PERF_RECORD_COMM:
		read_task(in, record);
		record->comm = op_read_string(&in->bytes);
		return saved->misc & PERF_RECORD_MISC_COMM_EXEC ?
			       OP_RECORD_EXEC :
			       OP_RECORD_COMM;
	case PERF_RECORD_FORK:
		read_family(in, record);
		return OP_RECORD_FORK;
	case PERF_RECORD_EXIT:
		read_family(in, record);
		return OP_RECORD_EXIT;
	case PERF_RECORD_LOST:
		op_field64(in); /* an event's id */
		record->lost.records = op_field64(in);
		record->lost.until = 0;
		return OP_RECORD_LOST_SAMPLES;
	case PERF_RECORD_THROTTLE:
		return OP_RECORD_THROTTLE;
	case PERF_RECORD_KSYMBOL:
		return decode_kernel_code(in, record);
	case PERF_RECORD_CGROUP:
		record->cgroup.id = op_field64(in);
		record->cgroup.path = op_read_string(&in->bytes);
		return OP_RECORD_CGROUP;
	default:
		return OP_RECORD_OTHER;
	}
}

/*
 * A sample has the word after the fields @before it. Other records end with it
 * and the fields @after it.
 */
static inline uint64_t word_between(const struct op_saved_record *saved,
				    const struct perf_event_attr *attr,
				    uint64_t before, uint64_t after)
{
	struct op_fields in = saved->body;

	if (saved->type == PERF_RECORD_SAMPLE) {
		skip_fields(&in, attr->sample_type & before);
		return op_field64(&in);
	}
	size_t size =
		sizeof(uint64_t) * (1 + count_bits(attr->sample_type & after));

	if (!attr->sample_id_all || op_reader_left(&in.bytes) < size)
		return 0;
	in.bytes.at = in.bytes.end - size;
	return op_field64(&in);
}

uint64_t op_saved_record_time(const struct op_saved_record *saved,
			      const struct perf_event_attr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	return word_between(saved, attr,
			    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
				    PERF_SAMPLE_TID,
			    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
				    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
}

uint64_t op_saved_record_id(const struct op_saved_record *saved,
			    const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return word_between(saved, attr, 0, 0);
	if (!(attr->sample_type & PERF_SAMPLE_ID))
		return 0;
	return word_between(saved, attr,
			    PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				    PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
			    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

void op_record_decode_saved(const struct op_saved_record *saved,
			    const struct perf_event_attr *attr,
			    struct op_record *record,
			    struct op_sample_extras *extras)
{
	if (saved->type == PERF_RECORD_SAMPLE) {
		decode_sample(saved, attr, record, extras);
		return;
	}
	struct op_fields in = saved->body;

	record->time =
		(int64_t)op_saved_record_time(saved, attr) ?: record->time;
	record->type = decode_body(&in, saved, attr, record);
	if (in.bytes.failed) {
		record->type = OP_RECORD_GAP;
		record->lost.records = 1;
		record->lost.until = (int64_t)((uint64_t)record->time + 1);
	}
}

static struct op_saved_record view_of(const struct perf_event_header *header)
{
	size_t size = OP_MAX(header->size, sizeof(*header)) - sizeof(*header);

	return (struct op_saved_record){ header->type, header->misc,
					 op_fields_of(header + 1, size,
						      false) };
}

void op_record_decode(const struct perf_event_header *header,
		      const struct perf_event_attr *attr,
		      struct op_record *record)
{
	const struct op_saved_record view = view_of(header);

	op_record_decode_saved(&view, attr, record, NULL);
}

uint64_t op_record_event_id(const struct perf_event_header *header)
{
	static const struct perf_event_attr identified = {
		.sample_type = PERF_SAMPLE_IDENTIFIER, .sample_id_all = true
	};
	const struct op_saved_record view = view_of(header);

	return op_saved_record_id(&view, &identified);
}
