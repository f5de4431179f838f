#include "libop/db/op_schema.h"

/* Any change to these lists needs a new OP_FORMAT_VERSION. */

#define FIELD(item, member, how, ...)                                     \
	{                                                                 \
		.name = #member, .offset = offsetof(struct item, member), \
		.size = sizeof(((struct item *)0)->member),               \
		.coding = OP_CODING_##how, __VA_ARGS__                    \
	}
#define TEXT(item, member) FIELD(item, member, DELTA, .type = OP_FIELD_STRING)
#define BELOW(limit) .type = OP_FIELD_ENUM, .target = (limit)
#define ROW_OF(table) .type = OP_FIELD_ROW, .target = (table)
#define NONE_OR_ROW_OF(table) .type = OP_FIELD_ROW_OR_NONE, .target = (table)

static const struct op_field runs[] = {
	FIELD(op_run, key.id, BYTES),	TEXT(op_run, host),
	TEXT(op_run, boot_id),		TEXT(op_run, kernel_release),
	TEXT(op_run, machine),		TEXT(op_run, cpu_model),
	FIELD(op_run, cpu_mhz, PLAIN),	TEXT(op_run, target),
	TEXT(op_run, unwinder),		FIELD(op_run, separation, PLAIN),
	FIELD(op_run, finished, PLAIN), FIELD(op_run, begin, DELTA),
	FIELD(op_run, end, DELTA),	FIELD(op_run, monotonic_begin, DELTA),
};

static const struct op_field stretches[] = {
	FIELD(op_stretch, run, PLAIN, ROW_OF(OP_RUNS)),
	FIELD(op_stretch, begin, DELTA),
	FIELD(op_stretch, end, DELTA),
};

static const struct op_field events[] = {
	FIELD(op_event_info, key.period, PLAIN),
	FIELD(op_event_info, key.frequency, PLAIN),
	TEXT(op_event_info, key.name),
	FIELD(op_event_info, key.unit_mask, PLAIN),
	FIELD(op_event_info, key.flags, PLAIN),
	TEXT(op_event_info, description),
	TEXT(op_event_info, mask_description),
};

static const struct op_field accounts[] = {
	FIELD(op_account, key.run, PLAIN, ROW_OF(OP_RUNS)),
	FIELD(op_account, key.event, PLAIN, ROW_OF(OP_EVENTS)),
	FIELD(op_account, key.time, DELTA),
	FIELD(op_account, end, DELTA),
	FIELD(op_account, counters, COUNTERS),
};

static const struct op_field images[] = {
	FIELD(op_image_info, key.kind, PLAIN, BELOW(OP_IMAGE_KINDS)),
	TEXT(op_image_info, key.path),
	TEXT(op_image_info, key.id),
	FIELD(op_image_info, key.owner, PLAIN),
	FIELD(op_image_info, names, PLAIN, BELOW(OP_NAMES_COMPLETE + 1)),
	TEXT(op_image_info, problem),
	TEXT(op_image_info, debuglink),
	FIELD(op_image_info, debuglink_crc, PLAIN),
	FIELD(op_image_info, link_base, PLAIN),
};

static const struct op_field functions[] = {
	FIELD(op_function, key.image, DELTA, ROW_OF(OP_IMAGES), .sort_key = 1),
	TEXT(op_function, key.name),
	FIELD(op_function, key.size, PLAIN),
	FIELD(op_function, key.start, START, .sort_key = 2),
	FIELD(op_function, key.ticket, DELTA),
};

static const struct op_field frames[] = {
	FIELD(op_frame, key.image, DELTA, ROW_OF(OP_IMAGES), .sort_key = 1),
	FIELD(op_frame, key.function, DELTA, NONE_OR_ROW_OF(OP_FUNCTIONS)),
	FIELD(op_frame, key.address, ADDRESS, .sort_key = 2),
};

static const struct op_field stacks[] = {
	FIELD(op_stack, key.caller, CLIMB, NONE_OR_ROW_OF(OP_STACKS)),
	FIELD(op_stack, key.frame, CALLEE, ROW_OF(OP_FRAMES)),
};

static const struct op_field tasks[] = {
	FIELD(op_task, key.run, DELTA, ROW_OF(OP_RUNS)),
	FIELD(op_task, key.application, DELTA, NONE_OR_ROW_OF(OP_IMAGES)),
	FIELD(op_task, key.tgid, DELTA),
	FIELD(op_task, key.tid, DELTA),
	TEXT(op_task, key.comm),
	TEXT(op_task, key.cgroup),
};

static const struct op_field counts[] = {
	FIELD(op_count, key.time, DELTA, .sort_key = 1,
	      .dimension = OP_DIMENSION_TIME),
	FIELD(op_count, key.event, DELTA, ROW_OF(OP_EVENTS), .sort_key = 2),
	FIELD(op_count, key.task, DELTA, ROW_OF(OP_TASKS), .sort_key = 3),
	FIELD(op_count, key.cpu, DELTA, .sort_key = 4,
	      .dimension = OP_DIMENSION_CPU),
	FIELD(op_count, key.stack, DELTA, ROW_OF(OP_STACKS), .sort_key = 5),
	FIELD(op_count, samples, PLAIN),
	FIELD(op_count, weight, WEIGHT),
};

_Static_assert(OP_COUNT_OF(runs) <= OP_MAX_FIELDS, "runs is the widest table");

#define TABLE(table)                                                          \
	{                                                                     \
		.name = #table, .offset = offsetof(struct op_profile, table), \
		.row_size = sizeof(*((struct op_profile *)0)->table.items),   \
		.fields = (table), .field_count = OP_COUNT_OF(table)          \
	}

const struct op_table_schema op_schema[OP_TABLES] = {
	[OP_RUNS] = TABLE(runs),     [OP_STRETCHES] = TABLE(stretches),
	[OP_EVENTS] = TABLE(events), [OP_ACCOUNTS] = TABLE(accounts),
	[OP_IMAGES] = TABLE(images), [OP_FUNCTIONS] = TABLE(functions),
	[OP_FRAMES] = TABLE(frames), [OP_STACKS] = TABLE(stacks),
	[OP_TASKS] = TABLE(tasks),   [OP_COUNTS] = TABLE(counts),
};

struct op_error *op_rows_allocate(struct op_profile *profile,
				  enum op_table_id table, size_t count)
{
	struct op_rows *rows = op_rows_of(profile, table);

	if (!count)
		return NULL;
	rows->items = reallocarray(NULL, count, op_schema[table].row_size);
	if (!rows->items)
		return op_error_nomem();
	rows->count = rows->capacity = count;
	return NULL;
}
