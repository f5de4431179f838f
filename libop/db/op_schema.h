/*
 * op_schema.h: the one description of a profile's tables, from which merging,
 * sorting, encoding and decoding all work.
 */
#ifndef OP_SCHEMA_H
#define OP_SCHEMA_H
#include "libop/db/op_profile.h"

/** In stored order. A table refers only to itself and to earlier ones. */
enum op_table_id {
	OP_RUNS,
	OP_STRETCHES,
	OP_EVENTS,
	OP_ACCOUNTS,
	OP_IMAGES,
	OP_FUNCTIONS,
	OP_FRAMES,
	OP_STACKS,
	OP_TASKS,
	OP_COUNTS,
	OP_TABLES
};

enum op_field_type {
	OP_FIELD_NUMBER,
	OP_FIELD_ENUM, /* below .target */
	OP_FIELD_STRING,
	OP_FIELD_ROW, /* a position in the table .target */
	OP_FIELD_ROW_OR_NONE,
};

/** How a column stores its field; doc/database.md defines each. */
enum op_coding {
	OP_CODING_PLAIN,
	OP_CODING_BYTES,
	OP_CODING_COUNTERS,
	OP_CODING_CLIMB,
	/* The rest store the difference from a prediction. */
	OP_CODING_DELTA,
	OP_CODING_START,
	OP_CODING_ADDRESS,
	OP_CODING_CALLEE,
	OP_CODING_WEIGHT,
};

struct op_field {
	const char *name;
	size_t offset, size;
	enum op_coding coding;
	enum op_field_type type;
	uint32_t target;
	/* Stored rows are sorted by the field with 1, then that with 2... */
	int sort_key;
	/* The dimension for whose sake alone the column is decoded, or 0. */
	uint32_t dimension;
};

enum {
	OP_MAX_FIELDS = 16
};

struct op_table_schema {
	const char *name;
	size_t offset, row_size; /* of the table in a profile; of an item */
	const struct op_field *fields;
	size_t field_count;
};

extern const struct op_table_schema op_schema[OP_TABLES];

#define op_for_each_field(field, table)                              \
	for (const struct op_field *field = op_schema[table].fields; \
	     (size_t)(field - op_schema[table].fields) <             \
	     op_schema[table].field_count;                           \
	     field++)

/** Any of a profile's tables, seen without its item type. */
struct __attribute__((may_alias)) op_rows {
	char *items;
	size_t count, capacity;
	struct op_index index;
};

static inline struct op_rows *op_rows_of(const struct op_profile *profile,
					 enum op_table_id table)
{
	return (struct op_rows *)((char *)profile + op_schema[table].offset);
}

static inline void *op_row_at(const struct op_profile *profile,
			      enum op_table_id table, size_t position)
{
	return op_rows_of(profile, table)->items +
	       position * op_schema[table].row_size;
}

/** Give the empty @table @count rows, which the caller must fill. */
struct op_error *op_rows_allocate(struct op_profile *profile,
				  enum op_table_id table, size_t count);

/** For each table, where its rows went in another profile. Zeroed is empty. */
struct op_row_map {
	uint32_t *rows[OP_TABLES];
};

static inline void op_drop_row_map(struct op_row_map *map)
{
	for (int table = 0; table < OP_TABLES; table++)
		free(op_take(&map->rows[table]));
}

/**
 * Like op_profile_merge(), but carry over every row except stacks and counts,
 * and fill the empty @map. The caller drops that, also after a failure.
 */
struct op_error *op_profile_merge_head(struct op_profile *into,
				       const struct op_profile *from,
				       uint32_t merge_away,
				       struct op_row_map *map);

static inline bool op_field_is_row(const struct op_field *field)
{
	return field->type == OP_FIELD_ROW ||
	       field->type == OP_FIELD_ROW_OR_NONE;
}

/* These two are for fields of 4 or 8 bytes. */

static inline uint64_t op_field_get(const struct op_field *field,
				    const void *row)
{
	const void *at = (const char *)row + field->offset;

	return field->size == 4 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

static inline void op_field_set(const struct op_field *field, void *row,
				uint64_t value)
{
	void *at = (char *)row + field->offset;

	if (field->size == 4)
		*(uint32_t *)at = value;
	else
		*(uint64_t *)at = value;
}
#endif
