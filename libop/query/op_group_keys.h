/* op_group_keys.h: what --by can group by. A key is one entry of a table. */
#ifndef OP_GROUP_KEYS_H
#define OP_GROUP_KEYS_H
#include "libop/query/op_query.h"

#define OP_MOST_KEYS 4

/** What a key says of some samples. Both texts are to be freed. */
struct op_key_value {
	char *exact; /* for scripts; "" if they have none */
	char *label; /* for people */
};

struct op_group_key {
	const char *name;
	const char *field; /* in JSON and CSV */
	uint32_t dimension; /* of enum op_dimension, that it needs kept */
	bool ordered; /* groups go by their numbers, not by their size */
	/** Quick. Counts with equal numbers have equal values. NULL: a label.
	 */
	int64_t (*number)(const struct op_profile *profile,
			  const struct op_count *count);
	/** A text is NULL without memory. */
	struct op_key_value (*describe)(const struct op_profile *profile,
					int64_t number);
	/** Take what follows a colon, or NULL. Optional. */
	struct op_error *(*prepare)(const char *argument,
				    struct op_query *query);
};

/** A zeroed one groups by nothing. */
struct op_grouping {
	const struct op_group_key *keys[OP_MOST_KEYS];
	size_t count;
};

/**
 * Fill the zeroed @grouping from a list like "time:10s,comm", and make @query
 * keep what it needs. Fails with OP_ERROR_USAGE.
 */
struct op_error *op_grouping_parse(const char *list, struct op_query *query,
				   struct op_grouping *grouping);
/** The number by @key of @count, which is one of @selection. */
int64_t op_group_number(const struct op_group_key *key,
			const struct op_selection *selection,
			const struct op_count *count);
/** The position of the first key that needs @dimension, or -1. */
int op_grouping_find(const struct op_grouping *grouping, uint32_t dimension);
#endif
