/*
 * op_fleet_filter.h: a profile specification as conditions for the server.
 *
 * Globs are matched here, by the code that matches a session's, against the
 * names that the fleet has. The server gets only the ids of those that match.
 */
#ifndef OP_FLEET_FILTER_H
#define OP_FLEET_FILTER_H
#include "libop/fleet/op_fleet_runs.h"
#include "libop/query/op_query.h"

/** Limit the batches of @scope by host: and label:. */
struct op_error *op_fleet_choose_batches(const struct op_spec *spec,
					 struct op_fleet_scope *scope);

/**
 * Limit its counts by the other words, once @runs are read into @profile. What
 * images leave may still be too much, so op_filter() must follow.
 */
struct op_error *op_fleet_choose_counts(struct op_query *query,
					const struct op_fleet_runs *runs,
					const struct op_profile *profile,
					struct op_fleet_scope *scope);
#endif
