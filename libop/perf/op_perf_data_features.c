/* What a recording says of itself: in a file's header, or in a pipe's records.
 */
#include <xxhash.h>

#include "libop/perf/op_perf_data_private.h"

enum {
	MAX_EVENTS = 1 << 14,
	MAX_IDS = 1 << 22,
	MAX_BUILD_IDS = 1 << 20,
	MAX_COMMAND_LINE = 200,
	HAS_BUILD_ID_SIZE = 1 << 15, /* in a record's misc */
	UPDATES_NAME = 2,
	EVENT_TYPE_NAME_SIZE = 64,
};

/* A big-endian compiler fills each byte of a bit-field from its top. */
static void read_flags(struct op_fields *in, struct perf_event_attr *attr)
{
	unsigned char *to = (unsigned char *)(&attr->read_format + 1);
	bool is_reversed = in->big_endian != (BYTE_ORDER == BIG_ENDIAN);

	for (size_t i = 0; i < sizeof(uint64_t); i++) {
		unsigned int byte = op_field(in, 1);

		for (int bit = 0; bit < 8; bit++)
			to[i] |= (byte >> bit & 1)
				 << (is_reversed ? 7 - bit : bit);
	}
}

/* Fields that it is too old to have read as 0. */
static struct perf_event_attr read_attr(struct op_fields in)
{
	struct perf_event_attr attr = { .type = op_field32(&in) };

	attr.size = op_field32(&in);
	attr.config = op_field64(&in);
	attr.sample_period = op_field64(&in);
	attr.sample_type = op_field64(&in);
	attr.read_format = op_field64(&in);
	read_flags(&in, &attr);
	attr.wakeup_events = op_field32(&in);
	attr.bp_type = op_field32(&in);
	attr.config1 = op_field64(&in);
	attr.config2 = op_field64(&in);
	attr.branch_sample_type = op_field64(&in);
	attr.sample_regs_user = op_field64(&in);
	attr.sample_stack_user = op_field32(&in);
	attr.clockid = (int32_t)op_field32(&in);
	attr.sample_regs_intr = op_field64(&in);
	attr.aux_watermark = op_field32(&in);
	attr.sample_max_stack = op_field(&in, 2) ?: PERF_MAX_STACK_DEPTH;
	return attr;
}

struct op_error *op_perf_add_event(struct op_perf_data *data,
				   struct op_fields attr, struct op_fields ids)
{
	struct op_perf_id id = { .event = data->header.events.count };
	size_t count = op_reader_left(&ids.bytes) / sizeof(uint64_t);
	uint32_t at;

	if (id.event >= MAX_EVENTS || count > MAX_IDS - data->ids.count)
		return op_error_new(
			OP_ERROR_DATA,
			"has more than the limit of %d events, or of %d counters",
			MAX_EVENTS, MAX_IDS);
	OP_TRY(op_vector_push(&data->header.events,
			      (struct op_perf_event){ read_attr(attr), NULL }));
	while (count--) {
		id.key = op_field64(&ids);
		OP_TRY(op_table_intern(&data->ids, &id, &at));
	}
	return NULL;
}

uint32_t op_perf_data_event(struct op_perf_data *data, uint64_t id)
{
	const struct op_perf_id *found = op_table_find(&data->ids, &id);

	return found ? found->event : OP_NONE;
}

/* An empty text leaves *@to as it is. */
static struct op_error *set_text(char **to, struct op_fields text)
{
	if (!op_reader_left(&text.bytes) || !*text.bytes.at)
		return NULL;
	free(*to);
	*to = strndup((const char *)text.bytes.at, op_reader_left(&text.bytes));
	return *to ? NULL : op_error_nomem();
}

static struct op_fields read_text(struct op_fields *in)
{
	return op_fields_take(in, op_field32(in), 1);
}

static struct op_error *name_event(struct op_perf_data *data, size_t event,
				   struct op_fields name)
{
	return event < data->header.events.count ?
		       set_text(&data->header.events.items[event].name, name) :
		       NULL;
}

static struct op_error *take_event_names(struct op_perf_data *data,
					 struct op_fields in)
{
	uint32_t count = op_field32(&in);
	uint32_t attr_size = op_field32(&in);

	for (uint32_t i = 0; i < count && !in.bytes.failed; i++) {
		op_fields_take(&in, 1, attr_size);
		uint32_t id_count = op_field32(&in);
		struct op_fields name = read_text(&in);
		struct op_fields ids =
			op_fields_take(&in, id_count, sizeof(uint64_t));
		uint32_t event = op_perf_data_event(data, op_field64(&ids));

		OP_TRY(name_event(data, event == OP_NONE ? i : event, name));
	}
	return NULL;
}

struct op_error *op_perf_take_event_types(struct op_perf_data *data,
					  struct op_fields in)
{
	for (int i = 0; i < MAX_EVENTS && op_reader_left(&in.bytes); i++) {
		uint64_t config = op_field64(&in);
		struct op_fields name =
			op_fields_take(&in,
				       OP_MIN(op_reader_left(&in.bytes),
					      (size_t)EVENT_TYPE_NAME_SIZE),
				       1);

		/* Other kinds of event share their numbers. */
		op_for_each (event, &data->header.events)
			if (event->attr.type == PERF_TYPE_TRACEPOINT &&
			    event->attr.config == config)
				OP_TRY(set_text(&event->name, name));
	}
	return NULL;
}

static struct op_error *take_command_line(struct op_perf_data *data,
					  struct op_fields in)
{
	char line[MAX_COMMAND_LINE] = "";
	size_t length = 0;

	for (uint32_t words = op_field32(&in); words && length < sizeof(line);
	     words--) {
		struct op_fields word = read_text(&in);

		if (in.bytes.failed)
			break;
		length += snprintf(line + length, sizeof(line) - length,
				   "%s%.*s", length ? " " : "",
				   (int)op_reader_left(&word.bytes),
				   word.bytes.at);
	}
	return set_text(&data->header.command_line,
			op_fields_of(line, sizeof(line), false));
}

static struct op_perf_path entry_for(const char *path)
{
	XXH128_hash_t hash = XXH3_128bits(path, strlen(path));

	return (struct op_perf_path){ .key = { hash.low64, hash.high64 } };
}

const struct op_perf_build_id *op_perf_data_build_id(struct op_perf_data *data,
						     const char *path)
{
	struct op_perf_path wanted = entry_for(path);
	const struct op_perf_path *found =
		op_table_find(&data->build_ids, &wanted.key);

	return found ? &found->id : NULL;
}

/* Before Linux 5.11, a short one was only filled up with zeros. */
static uint32_t size_without_padding(const uint8_t *id)
{
	uint32_t size = OP_MAX_MAPPED_BUILD_ID;

	while (size && !memcmp(id + size - 4, "\0\0\0", 4))
		size -= 4;
	return size;
}

static struct op_error *take_build_id(struct op_perf_data *data,
				      const struct op_saved_record *record)
{
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct op_reader in = record->body.bytes;
	uint32_t at;

	op_read_uint(&in, 4); /* the pid of a virtual machine */
	const uint8_t *id = op_read_bytes(&in, OP_MAX_MAPPED_BUILD_ID + 4);

	if (!id || mode >= PERF_RECORD_MISC_GUEST_KERNEL ||
	    data->build_ids.count >= MAX_BUILD_IDS)
		return NULL;
	const char *path = op_read_string(&in);

	if (!path)
		return NULL;
	/* With perf record --vmlinux, the kernel goes by that file's name. */
	if (mode == PERF_RECORD_MISC_KERNEL && *path != '[' &&
	    !strstr(path, ".ko") && strchr(path, '/'))
		path = OP_PERF_KERNEL_PATH;
	struct op_perf_path entry = entry_for(path);

	entry.id.size = record->misc & HAS_BUILD_ID_SIZE ?
				OP_MIN(id[OP_MAX_MAPPED_BUILD_ID],
				       OP_MAX_MAPPED_BUILD_ID) :
				size_without_padding(id);
	if (!entry.id.size)
		return NULL;
	memcpy(entry.id.bytes, id, entry.id.size);
	OP_TRY(op_table_intern(&data->build_ids, &entry, &at));
	if (memcmp(&data->build_ids.items[at].id, &entry.id,
		   sizeof(entry.id)) != 0)
		data->build_ids.items[at].id.size = 0;
	return NULL;
}

static struct op_error *take_build_ids(struct op_perf_data *data,
				       struct op_fields in)
{
	const unsigned char *header;

	while ((header = op_read_bytes(&in.bytes,
				       sizeof(struct perf_event_header)))) {
		struct op_saved_record record =
			op_perf_record_at(header, in.big_endian);

		if (!op_read_bytes(&in.bytes,
				   op_reader_left(&record.body.bytes)))
			break;
		OP_TRY(take_build_id(data, &record));
	}
	return NULL;
}

static void take_clock(struct op_perf_header *header, struct op_fields in)
{
	uint32_t version = op_field32(&in);

	op_field32(&in); /* which clock it is */
	uint64_t wall = op_field64(&in);

	header->wall_offset = (int64_t)(wall - op_field64(&in));
	header->has_clock = version == 1 && !in.bytes.failed;
}

bool op_perf_feature_is_wanted(uint64_t feature)
{
	return (feature >= OP_FEATURE_BUILD_ID &&
		feature <= OP_FEATURE_EVENT_DESC) ||
	       feature == OP_FEATURE_SAMPLE_TIME ||
	       feature == OP_FEATURE_CLOCK_DATA;
}

struct op_error *op_perf_take_feature(struct op_perf_data *data,
				      uint64_t feature, struct op_fields in)
{
	struct op_perf_header *header = &data->header;

	switch (feature) {
	case OP_FEATURE_BUILD_ID:
		return take_build_ids(data, in);
	case OP_FEATURE_HOSTNAME:
		return set_text(&header->host, read_text(&in));
	case OP_FEATURE_OSRELEASE:
		return set_text(&header->release, read_text(&in));
	case OP_FEATURE_ARCH:
		return set_text(&header->machine, read_text(&in));
	case OP_FEATURE_CPUDESC:
		return set_text(&header->cpu_model, read_text(&in));
	case OP_FEATURE_CPUID:
		return set_text(&header->cpu_id, read_text(&in));
	case OP_FEATURE_CMDLINE:
		return take_command_line(data, in);
	case OP_FEATURE_EVENT_DESC:
		return take_event_names(data, in);
	case OP_FEATURE_SAMPLE_TIME:
		op_field64(&in); /* the first */
		header->last_sample_time = op_field64(&in);
		return NULL;
	case OP_FEATURE_CLOCK_DATA:
		take_clock(header, in);
		return NULL;
	default:
		return NULL;
	}
}

static struct op_error *take_attr(struct op_perf_data *data,
				  struct op_fields in)
{
	struct op_fields start = in;

	op_field32(&start); /* its type */
	struct op_fields attr = op_fields_take(
		&in, 1, op_field32(&start) ?: PERF_ATTR_SIZE_VER0);

	if (op_reader_left(&attr.bytes) < PERF_ATTR_SIZE_VER0)
		return op_error_new(OP_ERROR_DATA,
				    "is damaged in its list of events");
	return op_perf_add_event(data, attr, in);
}

static void take_time_conversion(struct op_perf_time_conversion *conversion,
				 struct op_fields in)
{
	conversion->shift = op_field64(&in);
	conversion->multiplier = op_field64(&in);
	conversion->zero = op_field64(&in);
	conversion->cycles = op_field64(&in);
	conversion->mask = op_field64(&in);
	op_field(&in,
		 1); /* whether zero holds, as it does if this is written */
	conversion->is_short = op_field(&in, 1);
}

static struct op_error *take_aux_info(struct op_perf_header *header,
				      struct op_fields in)
{
	header->aux_type = op_field32(&in);
	op_field32(&in);
	header->aux_info.count = 0;
	while (op_reader_left(&in.bytes) >= sizeof(uint64_t))
		OP_TRY(op_vector_push(&header->aux_info, op_field64(&in)));
	return NULL;
}

struct op_error *op_perf_take_description(struct op_perf_data *data,
					  const struct op_saved_record *record)
{
	struct op_fields in = record->body;
	uint64_t number;

	switch (record->type) {
	case OP_PERF_ATTR:
		return take_attr(data, in);
	case OP_PERF_EVENT_TYPE:
		return op_perf_take_event_types(data, in);
	case OP_PERF_BUILD_ID:
		return take_build_id(data, record);
	case OP_PERF_AUXTRACE_INFO:
		return take_aux_info(&data->header, in);
	case OP_PERF_EVENT_UPDATE:
		if (op_field64(&in) != UPDATES_NAME)
			return NULL;
		number = op_field64(&in);
		return name_event(data, op_perf_data_event(data, number), in);
	case OP_PERF_TIME_CONV:
		take_time_conversion(&data->header.time_conversion, in);
		return NULL;
	case OP_PERF_FEATURE:
		number = op_field64(&in);
		return op_perf_take_feature(data, number, in);
	default:
		return NULL;
	}
}
