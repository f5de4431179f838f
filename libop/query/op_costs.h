/*
 * op_costs.h: stacks reduced to what each instruction and each call cost, as
 * callgrind and gprof keep a profile.
 */
#ifndef OP_COSTS_H
#define OP_COSTS_H
#include "libop/query/op_locations.h"

/**
 * A sample is charged only to the outermost call of each function on its stack.
 * So the calls of a function add up to its total, however it recurses.
 */
struct op_cost {
	struct {
		uint32_t location; /* OP_NONE where the callee starts a stack */
		uint32_t
			callee; /* a function; OP_NONE for the location's own */
		uint32_t event;
	} key;
	struct op_tally tally;
	uint64_t calls; /* how often the samples' stacks have this call */
};

/** A zeroed one is empty. */
struct op_costs {
	OP_TABLE(struct op_cost) list;
};

/** Fill the empty @costs. Fails only with OP_ERROR_NOMEM. */
struct op_error *op_costs_find(const struct op_locations *locations,
			       struct op_costs *costs);

static inline void op_drop_costs(struct op_costs *costs)
{
	op_table_clear(&costs->list);
}
#endif
