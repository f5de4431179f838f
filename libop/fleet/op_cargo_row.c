#include "libop/fleet/op_cargo_row.h"

/* Small numbers go as their low byte, their second, and the rest. */
#define IN_PLANES(name)                                             \
	{ name "0", "Array(UInt8)" }, { name "1", "Array(UInt8)" }, \
	{                                                           \
		name "2", "Array(UInt64)"                           \
	}

/* A step is the difference from the item before. */
const struct op_fleet_column op_cargo_columns[] = {
	{ "secret", "String" },
	{ "week", "Date" },
	/* For each batch. */
	{ "batches", "Array(UInt64)" },
	{ "sessions", "Array(UInt64)" },
	{ "runs", "Array(UInt64)" },
	{ "resolutions", "Array(Int64)" },
	{ "days", "Array(Date)" },
	/* For each moment. */
	{ "applications", "Array(UInt64)" },
	{ "cgroups", "Array(UInt64)" },
	{ "comms", "Array(UInt64)" },
	{ "events", "Array(UInt64)" },
	{ "tgids", "Array(UInt32)" },
	{ "tids", "Array(UInt32)" },
	{ "fractions", "Array(UInt32)" },
	{ "whiches", "Array(UInt32)" },
	IN_PLANES("time_step"),
	IN_PLANES("processor"),
	/* For each function: its id, or else 0 and its row. */
	{ "known_functions", "Array(UInt64)" },
	{ "images", "Array(UInt64)" },
	{ "names", "Array(String)" },
	IN_PLANES("starts"),
	IN_PLANES("sizes"),
	{ "tickets", "Array(UInt64)" },
	/* For each frame. */
	IN_PLANES("caller_step"),
	IN_PLANES("call"),
	/* For each group of counts: their number, and a known stack's id. */
	IN_PLANES("group"),
	{ "known_stacks", "Array(UInt64)" },
	/* For each group: a new stack's frames, counted from 1, and then 0. */
	{ "frame_low", "Array(UInt16)" },
	{ "frame_high", "Array(UInt16)" },
	/* For each count. */
	IN_PLANES("leaf"),
	IN_PLANES("place"),
	IN_PLANES("moment_step"),
	IN_PLANES("times"),
	IN_PLANES("unit"),
	{ "excesses", "Array(UInt64)" },
	{},
};

_Static_assert(OP_COUNT_OF(op_cargo_columns) <= OP_NATIVE_COLUMNS + 1, "");

/* Add to the array at *@next, and step to the next column. */
static void put(struct op_native_column **next, uint64_t value)
{
	op_native_put((*next)++, value);
}

static void put_in_planes(struct op_native_column **next, uint64_t value)
{
	put(next, value & 0xff);
	put(next, value >> 8 & 0xff);
	put(next, value >> 16);
}

/* Take the columns up to the one named @last, and return the first. */
static struct op_native_column *take_arrays(struct op_native *block,
					    const char *last)
{
	struct op_native_column *first = op_native_next(block), *column = first;

	while (strcmp(block->layout[column - block->columns].name, last) != 0)
		column = op_native_next(block);
	return first;
}

static void pack_batches(const struct op_cargo *cargo,
			 struct op_native_column *columns)
{
	op_for_each (batch, &cargo->batches) {
		struct op_native_column *next = columns;

		put(&next, batch->key);
		put(&next, batch->session);
		put(&next, batch->run);
		put(&next, batch->resolution);
		put(&next, batch->day);
	}
}

static void pack_moments(const struct op_cargo *cargo,
			 struct op_native_column *columns)
{
	uint32_t time = 0;

	op_for_each (item, &cargo->moments) {
		const struct op_cargo_moment *moment = &item->key;
		struct op_native_column *next = columns;

		put(&next, moment->application);
		put(&next, moment->cgroup);
		put(&next, moment->comm);
		put(&next, moment->event);
		put(&next, moment->tgid);
		put(&next, moment->tid);
		put(&next, moment->nanoseconds);
		put(&next, moment->batch);
		put_in_planes(&next, (uint32_t)(moment->time - time));
		put_in_planes(&next, (uint32_t)(moment->cpu + 1));
		time = moment->time;
	}
}

static void pack_functions(const struct op_cargo *cargo,
			   struct op_native_column *columns)
{
	op_for_each (function, &cargo->functions) {
		struct op_native_column *next = columns;
		struct op_cargo_span name = function->name;

		put(&next, function->is_new ? 0 : function->key);
		put(&next, function->image);
		op_native_put_bytes(next++,
				    name.size ? (char *)cargo->bytes.items +
							name.start :
						"",
				    name.size);
		put_in_planes(&next, function->start);
		put_in_planes(&next, function->size);
		put(&next, function->ticket);
	}
}

static void pack_frames(const struct op_cargo *cargo,
			struct op_native_column *columns)
{
	uint32_t function = 0;

	op_for_each (frame, &cargo->frames) {
		struct op_native_column *next = columns;

		put_in_planes(&next, frame->function_at - function);
		put_in_planes(&next, frame->key.displacement);
		function = frame->function_at;
	}
}

static void put_frame(struct op_native_column *columns, uint32_t number)
{
	put(&columns, number & 0xffff);
	put(&columns, number >> 16);
}

/* A stack that two programs share has two groups, but is spelled only once. */
static void pack_stack(struct op_cargo *cargo,
		       const struct op_cargo_count *count,
		       struct op_native_column *columns)
{
	struct op_cargo_span none = {}, *rest = &none;
	struct op_cargo_frame frame;

	if (count->stack_at)
		rest = &cargo->stacks.items[count->stack_at - 1].frames;
	put(&columns, rest->size ? 0 : count->stack);
	while (op_cargo_next_frame(cargo, rest, &frame))
		put_frame(columns, op_table_find(&cargo->frames, &frame.key) -
					   cargo->frames.items + 1);
	put_frame(columns, 0);
}

static void pack_groups(struct op_cargo *cargo,
			struct op_native_column *columns)
{
	const struct op_cargo_count *counts = cargo->counts.items;

	for (size_t i = 0, first = 0; i < cargo->counts.count; first = i) {
		struct op_native_column *next = columns;

		while (i < cargo->counts.count &&
		       counts[i].stack == counts[first].stack)
			i++;
		put_in_planes(&next, i - first);
		pack_stack(cargo, &counts[first], next);
	}
}

static void pack_counts(const struct op_cargo *cargo,
			struct op_native_column *columns)
{
	uint32_t moment = 0, moments = cargo->moments.count;

	op_for_each (count, &cargo->counts) {
		struct op_native_column *next = columns;
		uint64_t unit =
			count->samples ? count->weight / count->samples : 0;

		put_in_planes(&next, count->function_at);
		put_in_planes(&next, count->displacement);
		put_in_planes(&next,
			      (count->moment_at + moments - moment) % moments);
		put_in_planes(&next, count->samples);
		put_in_planes(&next, unit);
		put(&next, count->weight - unit * count->samples);
		moment = count->moment_at;
	}
}

struct op_error *op_cargo_pack(struct op_cargo *cargo, const uint8_t *secret,
			       uint32_t week, struct op_native *block)
{
	if (!cargo->counts.count && !cargo->functions.count)
		return NULL;
	OP_TRY(op_cargo_sort(cargo));
	op_native_put_bytes(op_native_next(block), secret,
			    OP_FLEET_SECRET_BYTES);
	op_native_number(block, week);
	pack_batches(cargo, take_arrays(block, "days"));
	pack_moments(cargo, take_arrays(block, "processor2"));
	pack_functions(cargo, take_arrays(block, "tickets"));
	pack_frames(cargo, take_arrays(block, "call2"));
	pack_groups(cargo, take_arrays(block, "frame_high"));
	pack_counts(cargo, take_arrays(block, "excesses"));
	for (size_t i = 0; block->layout[i].name; i++)
		if (block->columns[i].depth)
			op_native_close(&block->columns[i], 0);
	op_cargo_clear(cargo);
	return NULL;
}
