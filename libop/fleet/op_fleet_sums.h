/* op_fleet_sums.h: having the server sum a fleet's counts. */
#ifndef OP_FLEET_SUMS_H
#define OP_FLEET_SUMS_H
#include "libop/fleet/op_fleet_runs.h"

struct op_fleet_plan {
	uint32_t kept; /* of enum op_dimension */
	/** Dimensions that are summed over, but keep one of their values. */
	uint32_t exemplified;
	int64_t time_step; /* kept times are rounded down to it */
	bool functions; /* otherwise all counts get one made-up stack */
	bool addresses; /* within functions that have names */
	bool only_costliest; /* functions keep them, and no callers */
	bool applications;
	/*
	 * Runs that are alike in their separation and labels are summed, and
	 * one of them gets the counts. These keep more of them apart.
	 */
	bool by_host, by_events;
};

/**
 * Add the counts that @scope chooses, and all that they refer to, to the
 * @profile that op_fleet_read_runs() has filled.
 */
struct op_error *op_fleet_read_counts(struct op_fleet_scope *scope,
				      struct op_fleet_runs *runs,
				      const struct op_fleet_plan *plan,
				      struct op_profile *profile);

/**
 * Count the samples in the period, whatever the conditions on counts. Unless
 * @lacking is 0, only those stored without one of these dimensions.
 */
struct op_error *op_fleet_count_samples(const struct op_fleet_scope *scope,
					uint32_t lacking, uint64_t *ret);
#endif
