/* op_fleet_runs.h: the recordings in a fleet's batches, and their accounts. */
#ifndef OP_FLEET_RUNS_H
#define OP_FLEET_RUNS_H
#include "libop/fleet/op_fleet_lookup.h"

/**
 * The batches of one run that agree in the labels asked for. Each is a run of
 * its own in the profile, at the same position.
 */
struct op_fleet_run {
	struct {
		uint64_t run;
		uint64_t
			labels; /* a hash of their values; 0 if none is asked */
	} key;
	uint32_t merged_away; /* from any of them */
	uint64_t events; /* a hash of those that it has accounts of; 0 for none
			  */
};

/** Set the first two; the rest starts zeroed. */
struct op_fleet_runs {
	const struct op_texts *label_keys;
	/* Otherwise those of many batches may take in the edge ones whole. */
	bool exact_accounts;
	OP_TABLE(struct op_fleet_run) list;
	/* For each run and then each key, "KEY=VALUE" or 0, as op_string. */
	struct op_numbers labels;
	struct op_fleet_events events;
	/* Of the whole batches, which may reach beyond the period. */
	struct op_period extent;
	uint64_t batches, samples;
	bool weighted; /* a count's weight may not be samples times the period
			*/
	bool overlap; /* some batches may be dead, or stored twice */
};

void op_fleet_runs_clear(struct op_fleet_runs *runs);

/** Add an expression on batches for the labels of struct op_fleet_run. */
void op_fleet_add_label_hash(const struct op_fleet_runs *runs,
			     struct op_sql *sql);

/**
 * Fill the empty @profile with the runs, stretches, events and accounts in
 * @scope, oldest run first, and complete @scope.
 */
struct op_error *op_fleet_read_runs(struct op_fleet_scope *scope,
				    struct op_fleet_runs *runs,
				    struct op_profile *profile);

/**
 * Set *@ret to the time that the batches in @scope span, or zero it. Unless
 * @lacking is 0, only those stored without one of these dimensions.
 */
struct op_error *op_fleet_read_extent(const struct op_fleet_scope *scope,
				      uint32_t lacking, struct op_period *ret);

/** Set *@ret to whether any batch in @scope is weighted by now. */
struct op_error *op_fleet_find_weighted(const struct op_fleet_scope *scope,
					bool *ret);
#endif
