/*
 * op_cargo.h: counts, with the functions and stacks that are new to the server,
 * gathered for one insert. Functions fail only with OP_ERROR_NOMEM.
 */
#ifndef OP_CARGO_H
#define OP_CARGO_H
#include "libutil/op_error.h"
#include "libutil/op_table.h"

/** What the counts of one batch have in common. */
struct op_cargo_batch {
	uint64_t key; /* its id */
	uint64_t session, run;
	int64_t resolution;
	uint32_t day;
};

/** Who ran, when and where. Many counts share one. */
struct op_cargo_moment {
	uint64_t application, cgroup, comm, event;
	uint32_t tgid, tid, time, nanoseconds, cpu;
	uint32_t batch; /* the cargo's own */
};

/** As in the table "counts". */
struct op_cargo_count {
	struct op_cargo_moment moment;
	uint64_t stack, function, displacement;
	uint64_t samples, weight;
	/* Positions, once sorted. The stack's is 0 unless it is new. */
	uint32_t moment_at, stack_at, function_at;
};

struct op_cargo_span {
	size_t start, size; /* in the cargo's bytes */
};

/** As in the table "functions". A known one has nothing but its id. */
struct op_cargo_function {
	uint64_t key; /* its id */
	uint64_t image, start, size, ticket;
	/* The cargo's own. */
	struct op_cargo_span name;
	uint32_t counts;
	bool is_new;
};

struct op_cargo_stack {
	uint64_t key; /* its id */
	struct op_cargo_span frames;
};

struct op_cargo_frame {
	struct {
		uint64_t function, displacement;
	} key;
	uint32_t function_at;
};

/** A zeroed one is empty. */
struct op_cargo {
	OP_TABLE(struct op_cargo_batch) batches;
	OP_VECTOR(struct op_cargo_count) counts;
	OP_TABLE(struct op_cargo_function) functions;
	OP_TABLE(struct op_cargo_stack) stacks; /* the new ones */
	struct op_buffer bytes;
	/* Once sorted. */
	OP_TABLE(struct op_cargo_frame) frames; /* of the new stacks */
	OP_TABLE(struct { struct op_cargo_moment key; }) moments;
};

struct op_error *op_cargo_add_function(struct op_cargo *cargo,
				       struct op_cargo_function function,
				       const char *name);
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

/**
 * List each function, frame and moment once, and put all in the order that
 * compresses best. Add nothing after this.
 */
struct op_error *op_cargo_sort(struct op_cargo *cargo);

/** Step through the frames of a new stack. False after the last. */
bool op_cargo_next_frame(const struct op_cargo *cargo,
			 struct op_cargo_span *frames,
			 struct op_cargo_frame *ret);

void op_cargo_clear(struct op_cargo *cargo);
#endif
