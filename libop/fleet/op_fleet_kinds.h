/*
 * op_fleet_kinds.h: which runs a report need not tell apart. Summing them on
 * the server keeps a reply from growing with the number of hosts.
 */
#ifndef OP_FLEET_KINDS_H
#define OP_FLEET_KINDS_H
#include "libop/fleet/op_fleet_sums.h"

struct op_fleet_kind {
	struct {
		uint64_t kind, labels;
	} key;
	uint32_t run; /* the one that gets the counts */
};

/** A zeroed one is empty. */
struct op_fleet_kinds {
	struct op_sql of_count; /* an expression; empty if all are of kind 0 */
	OP_TABLE(struct op_fleet_kind) list;
};

struct op_error *op_fleet_find_kinds(struct op_fleet_scope *scope,
				     const struct op_fleet_runs *runs,
				     const struct op_fleet_plan *plan,
				     const struct op_profile *profile,
				     struct op_fleet_kinds *kinds);
void op_fleet_kinds_clear(struct op_fleet_kinds *kinds);
#endif
