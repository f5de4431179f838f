/*
 * op_cargo.h: counts and new stacks as they cross the network, and the SQL that
 * unpacks them. Many counts make one row of the table "inbox", which stores
 * nothing. The server works out the ids of new stacks, since random numbers
 * would take more bytes than all else.
 */
#ifndef OP_CARGO_H
#define OP_CARGO_H
#include "libop/fleet/op_native.h"
#include "libutil/op_table.h"

/** What the counts of one batch have in common. */
struct op_cargo_batch {
	uint64_t key; /* its id */
	uint64_t session, run;
	int64_t resolution;
	uint32_t day;
};

/** As in the table "counts". */
struct op_cargo_count {
	uint64_t comm, cgroup, application, event;
	uint64_t stack, function, displacement;
	uint64_t samples, weight;
	uint32_t time, nanoseconds, tgid, tid, cpu;
	/* The cargo's own. */
	uint32_t batch;
	uint64_t rank; /* of the stack */
};

struct op_cargo_stack {
	uint64_t key; /* its id */
	size_t start, size; /* in frames */
};

/** A zeroed one is empty. Functions fail only with OP_ERROR_NOMEM. */
struct op_cargo {
	OP_TABLE(struct op_cargo_batch) batches;
	OP_VECTOR(struct op_cargo_count) counts;
	OP_TABLE(struct op_cargo_stack) stacks; /* the new ones */
	struct op_buffer frames;
};

/**
 * @frames holds a function's id and a displacement for each caller, outermost
 * first, in 8 little-endian bytes each. @id is op_fleet_id() of that.
 */
struct op_error *op_cargo_add_stack(struct op_cargo *cargo, uint64_t id,
				    const struct op_buffer *frames);
/** Add a count straight after its stack, if that is new. */
struct op_error *op_cargo_add_count(struct op_cargo *cargo,
				    const struct op_cargo_batch *batch,
				    struct op_cargo_count count);
/** Whether it is time to send. */
bool op_cargo_is_full(const struct op_cargo *cargo);

/** Move all to one row of @block, for names of the day @week. */
struct op_error *op_cargo_pack(struct op_cargo *cargo, const uint8_t *secret,
			       uint32_t week, struct op_native *block);
void op_cargo_clear(struct op_cargo *cargo);

extern const struct op_fleet_column op_cargo_columns[];
/** Add the SELECT that makes rows of that table from those of the inbox. */
void op_cargo_select_stacks(struct op_sql *sql, const char *database);
void op_cargo_select_counts(struct op_sql *sql, const char *database);
#endif
