#include "libop/fleet/op_cargo.h"

enum {
	MOST_COUNTS = 1 << 16,
	MOST_FRAME_BYTES = 8 << 20,
	/* The server copies the arrays of batches for each count. */
	MOST_COUNTS_BY_BATCHES = 1 << 21,
	PLANES = 3,
};

/*
 * Between stacks. Half of any 16 bytes of frames are ids, which nobody can
 * choose, so frames do not hold it. No end of it is also its start.
 */
#define SEPARATOR "<opscope:stack/>"

/* Small numbers go as their low byte, their second, and the rest. */
#define IN_PLANES(name)                                             \
	{ name "0", "Array(UInt8)" }, { name "1", "Array(UInt8)" }, \
	{                                                           \
		name "2", "Array(UInt64)"                           \
	}

const struct op_fleet_column op_cargo_columns[] = {
	{ "secret", "String" },
	{ "week", "Date" },
	/* For each batch. */
	{ "batches", "Array(UInt64)" },
	{ "sessions", "Array(UInt64)" },
	{ "runs", "Array(UInt64)" },
	{ "resolutions", "Array(Int64)" },
	{ "days", "Array(Date)" },
	{ "seconds", "Array(UInt32)" },
	/* For each group of counts: their number, and frames, an id or nothing.
	 */
	IN_PLANES("group"),
	{ "callers", "String" },
	/* For each count. */
	{ "leaves", "Array(UInt64)" },
	IN_PLANES("place"),
	IN_PLANES("which"),
	IN_PLANES("delay"),
	IN_PLANES("fraction"),
	IN_PLANES("process"),
	IN_PLANES("thread"),
	IN_PLANES("processor"),
	IN_PLANES("times"),
	IN_PLANES("unit"),
	{ "excesses", "Array(UInt64)" },
	{ "comms", "Array(UInt64)" },
	{ "cgroups", "Array(UInt64)" },
	{ "applications", "Array(UInt64)" },
	{ "events", "Array(UInt64)" },
	{},
};

_Static_assert(OP_COUNT_OF(op_cargo_columns) <= OP_NATIVE_COLUMNS + 1, "");

/* In the order of the columns. */
enum field {
	FUNCTION,
	PLACE,
	BATCH,
	DELAY,
	FRACTION,
	PROCESS,
	THREAD,
	CPU,
	TIMES,
	UNIT,
	EXCESS,
	COMM,
	CGROUP,
	APPLICATION,
	EVENT,
	FIELDS
};

#define ENTRIES "splitByString('" SEPARATOR "', callers)"

/*
 * A lambda copies what it captures for each element, so none here captures
 * anything. On old servers ARRAY JOIN also copies each column that has not had
 * its last use, and a view can have no subquery. So ignore() uses them up.
 */
/* clang-format off */
void op_cargo_select_stacks(struct op_sql *sql, const char *database)
{
	op_sql_add(sql,
		"SELECT week AS day, "
		"reinterpretAsUInt64(SHA1(concat(secret, frames))) AS id, "
		"arrayMap(f -> reinterpretAsUInt64(substring(f, 1, 8)), "
		"extractAll(frames, '\\\\C{16}') AS pairs) AS functions, "
		"arrayMap(f -> reinterpretAsUInt64(substring(f, 9, 8)), pairs) "
		"AS displacements FROM %s.inbox ARRAY JOIN arraySlice("
		"arrayFilter(e -> length(e) > 8, " ENTRIES "), 1 + ignore(0",
		database);
	for (const struct op_fleet_column *at = op_cargo_columns; at->name; at++)
		op_sql_add(sql, ", %s", at->name);
	op_sql_add(sql, ")) AS frames");
}

#define JOINED(name) "(" name "0 + " name "1 * 256 + " name "2 * 65536)"
#define ARRAY_OF(name) \
	"arrayMap((x0, x1, x2) -> " JOINED("x") ", " \
	name "0, " name "1, " name "2) AS " name ", "
/* The id of each group's stack, once for each of its counts. */
#define STACKS \
	"arrayReduce('groupArrayArray', arrayMap((e, key, g0, g1, g2) -> " \
	"arrayResize(emptyArrayUInt64(), " JOINED("g") ", " \
	"if(length(e) > 8, reinterpretAsUInt64(SHA1(concat(key, e))), " \
	"reinterpretAsUInt64(e))), " ENTRIES ", " \
	"arrayResize(emptyArrayString(), length(group0), secret), " \
	"group0, group1, group2))"

void op_cargo_select_counts(struct op_sql *sql, const char *database)
{
	op_sql_add(sql,
		"SELECT days[which + 1] AS day, sessions[which + 1] AS session, "
		"batches[which + 1] AS batch, runs[which + 1] AS run, "
		"toDateTime(toUInt32(seconds[which + 1] + delay), 'UTC') AS time, "
		"toUInt32(fraction) AS nanoseconds, "
		"resolutions[which + 1] AS resolution, events AS event, "
		"applications AS application, comms AS comm, cgroups AS cgroup, "
		"toUInt32(process) AS tgid, toUInt32(process + thread) AS tid, "
		"toUInt32(processor - 1) AS cpu, stack, leaves AS function, "
		"place AS displacement, times AS samples, "
		"times * unit + excesses AS weight "
		"FROM %s.inbox ARRAY JOIN "
		ARRAY_OF("place") ARRAY_OF("which") ARRAY_OF("delay")
		ARRAY_OF("fraction") ARRAY_OF("process") ARRAY_OF("thread")
		ARRAY_OF("processor") ARRAY_OF("times") ARRAY_OF("unit")
		"leaves, excesses, comms, cgroups, applications, events, "
		STACKS " AS stack",
		database);
}
/* clang-format on */

struct op_error *op_cargo_add_stack(struct op_cargo *cargo, uint64_t id,
				    const struct op_buffer *frames)
{
	struct op_cargo_stack stack = { id, cargo->frames.count,
					frames->count };
	uint32_t position = 0;

	OP_TRY(op_buffer_append(&cargo->frames, frames->items, frames->count));
	return op_table_intern(&cargo->stacks, &stack, &position);
}

struct op_error *op_cargo_add_count(struct op_cargo *cargo,
				    const struct op_cargo_batch *batch,
				    struct op_cargo_count count)
{
	OP_TRY(op_table_intern(&cargo->batches, batch, &count.batch));
	return op_vector_push(&cargo->counts, count);
}

bool op_cargo_is_full(const struct op_cargo *cargo)
{
	return cargo->counts.count >= MOST_COUNTS ||
	       cargo->frames.count >= MOST_FRAME_BYTES ||
	       (uint64_t)cargo->counts.count * cargo->batches.count >=
		       MOST_COUNTS_BY_BATCHES;
}

void op_cargo_clear(struct op_cargo *cargo)
{
	op_table_clear(&cargo->batches);
	op_vector_clear(&cargo->counts);
	op_table_clear(&cargo->stacks);
	op_vector_clear(&cargo->frames);
}

static int compare_stacks(const void *left, const void *right, void *frames)
{
	const struct op_cargo_stack *a = left, *b = right;

	return memcmp((char *)frames + a->start, (char *)frames + b->start, OP_MIN(a->size, b->size)) ?:
		       OP_COMPARE(a->size, b->size);
}

static int compare_groups(const struct op_cargo_count *a,
			  const struct op_cargo_count *b)
{
	return OP_COMPARE(a->rank, b->rank) ?: OP_COMPARE(a->stack, b->stack);
}

static int compare_counts(const void *left, const void *right)
{
	const struct op_cargo_count *a = left, *b = right;

	return OP_COMPARE(a->application, b->application)	    ?:
		       OP_COMPARE(a->cgroup, b->cgroup)		    ?:
		       OP_COMPARE(a->comm, b->comm)		    ?:
		       OP_COMPARE(a->event, b->event)		    ?:
		       compare_groups(a, b)			    ?:
		       OP_COMPARE(a->function, b->function)	    ?:
		       OP_COMPARE(a->displacement, b->displacement) ?:
		       OP_COMPARE(a->time, b->time)		    ?:
		       OP_COMPARE(a->cpu, b->cpu);
}

/* Each new stack then repeats the start of the one before, at little cost. */
static void sort(struct op_cargo *cargo)
{
	if (cargo->stacks.count)
		qsort_r(cargo->stacks.items, cargo->stacks.count,
			sizeof(*cargo->stacks.items), compare_stacks,
			cargo->frames.items);
	op_table_reindex(&cargo->stacks);
	op_for_each (count, &cargo->counts) {
		const struct op_cargo_stack *stack =
			op_table_find(&cargo->stacks, &count->stack);

		count->rank = stack ? stack - cargo->stacks.items + 1 : 0;
	}
	op_vector_sort(&cargo->counts, compare_counts);
}

static void put_in_planes(struct op_native_column *planes, uint64_t value)
{
	op_native_put(&planes[0], value & 0xff);
	op_native_put(&planes[1], value >> 8 & 0xff);
	op_native_put(&planes[2], value >> 16);
}

/* The next @count columns, which are arrays. */
static struct op_native_column *take_columns(struct op_native *block, int count)
{
	struct op_native_column *first = op_native_next(block);

	while (--count)
		op_native_next(block);
	return first;
}

static void close_columns(struct op_native_column *columns, int count)
{
	for (int i = 0; i < count; i++)
		op_native_close(&columns[i], 0);
}

static void pack_batches(const struct op_cargo *cargo, const uint32_t *seconds,
			 struct op_native *block)
{
	struct op_native_column *columns = take_columns(block, 6);

	op_for_each (batch, &cargo->batches) {
		op_native_put(&columns[0], batch->key);
		op_native_put(&columns[1], batch->session);
		op_native_put(&columns[2], batch->run);
		op_native_put(&columns[3], batch->resolution);
		op_native_put(&columns[4], batch->day);
		op_native_put(&columns[5], *seconds++);
	}
	close_columns(columns, 6);
}

/* A stack that two programs share has two groups, but is sent only once. */
static void write_entry(struct op_cargo *cargo,
			const struct op_cargo_count *count,
			struct op_writer *entries)
{
	struct op_cargo_stack *stack =
		count->rank ? &cargo->stacks.items[count->rank - 1] : NULL;

	if (count != cargo->counts.items)
		op_write_bytes(entries, SEPARATOR, strlen(SEPARATOR));
	if (!stack || !stack->size) {
		op_write_uint(entries, count->stack, sizeof(count->stack));
		return;
	}
	op_write_bytes(entries, cargo->frames.items + stack->start,
		       stack->size);
	stack->size = 0;
}

static struct op_error *pack_groups(struct op_cargo *cargo,
				    struct op_native *block)
{
	struct op_native_column *sizes = take_columns(block, PLANES);
	const struct op_cargo_count *counts = cargo->counts.items;
	struct op_writer entries = {};

	for (size_t i = 0, first = 0; i < cargo->counts.count; first = i) {
		while (i < cargo->counts.count &&
		       !compare_groups(&counts[first], &counts[i]))
			i++;
		put_in_planes(sizes, i - first);
		write_entry(cargo, &counts[first], &entries);
	}
	close_columns(sizes, PLANES);
	op_vector_clear(&cargo->frames);
	op_native_put_bytes(op_native_next(block), entries.buffer.items,
			    entries.buffer.count);
	free(entries.buffer.items);
	return entries.failed ? op_error_nomem() : NULL;
}

static uint64_t field_of(const struct op_cargo_count *count, enum field field,
			 const uint32_t *seconds)
{
	uint64_t unit = count->samples ? count->weight / count->samples : 0;
	const uint64_t fields[FIELDS] = {
		[FUNCTION] = count->function,
		[PLACE] = count->displacement,
		[BATCH] = count->batch,
		[DELAY] = count->time - seconds[count->batch],
		[FRACTION] = count->nanoseconds,
		[PROCESS] = count->tgid,
		[THREAD] = (uint32_t)(count->tid - count->tgid),
		[CPU] = (uint32_t)(count->cpu + 1),
		[TIMES] = count->samples,
		[UNIT] = unit,
		[EXCESS] = count->weight - unit * count->samples,
		[COMM] = count->comm,
		[CGROUP] = count->cgroup,
		[APPLICATION] = count->application,
		[EVENT] = count->event,
	};

	return fields[field];
}

static void pack_field(const struct op_cargo *cargo, enum field field,
		       const uint32_t *seconds, struct op_native *block)
{
	int width = field >= PLACE && field <= UNIT ? PLANES : 1;
	struct op_native_column *columns = take_columns(block, width);

	op_for_each (count, &cargo->counts) {
		if (width == PLANES)
			put_in_planes(columns, field_of(count, field, seconds));
		else
			op_native_put(columns, field_of(count, field, seconds));
	}
	close_columns(columns, width);
}

struct op_error *op_cargo_pack(struct op_cargo *cargo, const uint8_t *secret,
			       uint32_t week, struct op_native *block)
{
	if (!cargo->counts.count)
		return NULL;
	/* The earliest time of each batch. */
	op_auto(free) uint32_t *seconds =
		calloc(cargo->batches.count, sizeof(*seconds));

	if (!seconds)
		return op_error_nomem();
	memset(seconds, 0xff, cargo->batches.count * sizeof(*seconds));
	op_for_each (count, &cargo->counts)
		seconds[count->batch] =
			OP_MIN(seconds[count->batch], count->time);
	sort(cargo);
	op_native_put_bytes(op_native_next(block), secret,
			    OP_FLEET_SECRET_BYTES);
	op_native_number(block, week);
	pack_batches(cargo, seconds, block);
	OP_TRY(pack_groups(cargo, block));
	for (int field = 0; field < FIELDS; field++)
		pack_field(cargo, field, seconds, block);
	op_cargo_clear(cargo);
	return NULL;
}
