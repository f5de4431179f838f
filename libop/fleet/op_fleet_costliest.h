/*
 * op_fleet_costliest.h: the functions whose addresses are worth keeping apart.
 * Those of all others would multiply the sums of a large fleet, unseen.
 */
#ifndef OP_FLEET_COSTLIEST_H
#define OP_FLEET_COSTLIEST_H
#include "libop/fleet/op_fleet_runs.h"

/**
 * Fill @functions, and add to @displacement an expression on counts that is 0
 * in all other functions that have names.
 */
struct op_error *op_fleet_choose_costliest(struct op_fleet_scope *scope,
					   const struct op_fleet_runs *runs,
					   struct op_fleet_ids *functions,
					   struct op_sql *displacement);
#endif
