/* op_fleet_code.h: the stacks, frames and functions of a fleet's counts. */
#ifndef OP_FLEET_CODE_H
#define OP_FLEET_CODE_H
#include "libop/fleet/op_fleet_lookup.h"

/** Of a frame that is somewhere in its function. It has no source line. */
#define OP_FLEET_NO_ADDRESS (UINT64_C(1) << 63)

/** A stack, while its function is still an id. It keeps its position. */
struct op_fleet_node {
	uint64_t displacement;
	uint32_t function; /* a position among the functions' ids */
	uint32_t caller;
};

/** A zeroed one is empty. */
struct op_fleet_code {
	struct op_fleet_ids stacks; /* whose rows are nodes */
	struct op_fleet_ids functions, images;
	bool only_costliest; /* of named functions, these alone have addresses
			      */
	struct op_fleet_ids costliest;
	OP_VECTOR(struct op_fleet_node) nodes; /* some may be equal */
};

void op_fleet_code_clear(struct op_fleet_code *code);

/** Set *@ret to a new node for that place in @function, below @caller. */
struct op_error *op_fleet_add_node(struct op_fleet_code *code, uint32_t caller,
				   uint64_t function, uint64_t displacement,
				   uint32_t *ret);

/**
 * Make nodes for the stacks that are needed, depth first. Without @addresses, a
 * caller that has a name lies at the start of its function.
 */
struct op_error *op_fleet_read_stacks(const struct op_fleet_scope *scope,
				      bool addresses,
				      struct op_fleet_code *code);

/**
 * Add a stack for each node to @profile, which has none yet, with their frames,
 * functions and images, and any other images that are needed.
 */
struct op_error *op_fleet_read_code(const struct op_fleet_scope *scope,
				    struct op_fleet_code *code,
				    struct op_profile *profile);
#endif
