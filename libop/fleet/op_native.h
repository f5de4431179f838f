/*
 * op_native.h: rows for one INSERT, in ClickHouse's Native format. That goes by
 * columns, which compress far better than rows do.
 */
#ifndef OP_NATIVE_H
#define OP_NATIVE_H
#include "libop/fleet/op_clickhouse.h"
#include "libop/fleet/op_fleet_schema.h"

enum {
	OP_NATIVE_COLUMNS = 64, /* at most */
	OP_NATIVE_DEPTH = 2, /* of arrays within arrays */
};

struct op_native_column {
	/* For each depth of arrays, where each ends; and then the values. */
	struct op_writer ends[OP_NATIVE_DEPTH], values;
	uint64_t count; /* of values */
	unsigned width, depth;
};

/**
 * Begin with a zeroed one that has its layout. Give each row all its columns,
 * in order. Running out of memory shows when it is inserted.
 */
struct op_native {
	const struct op_fleet_column *layout;
	struct op_native_column columns[OP_NATIVE_COLUMNS];
	size_t rows, next;
};

/** The next column, which after the last is the first of a new row. */
struct op_native_column *op_native_next(struct op_native *block);

static inline void op_native_put(struct op_native_column *column,
				 uint64_t value)
{
	op_write_uint(&column->values, value, column->width);
	column->count++;
}

void op_native_put_bytes(struct op_native_column *column, const void *data,
			 size_t size);
/** End an array of what was put since the last. The outermost has @depth 0. */
void op_native_close(struct op_native_column *column, unsigned depth);

static inline void op_native_number(struct op_native *block, uint64_t value)
{
	op_native_put(op_native_next(block), value);
}

static inline void op_native_text(struct op_native *block, const char *text)
{
	op_native_put_bytes(op_native_next(block), text, strlen(text));
}

size_t op_native_bytes(const struct op_native *block);
/** Drop the rows, and keep the layout. */
void op_native_clear(struct op_native *block);
#define op_drop_native op_native_clear

struct op_native_target {
	const char *table;
	bool with_defaults; /* it has more columns than the block */
	bool repeatable; /* see struct op_insert */
};

/** Send the rows, if there are any, and clear @block. */
struct op_error *op_native_insert(struct op_native *block,
				  struct op_clickhouse *server,
				  struct op_native_target target);
#endif
