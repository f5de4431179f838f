/* op_fleet_lookup.h: from the ids in a fleet's counts to a profile's rows. */
#ifndef OP_FLEET_LOOKUP_H
#define OP_FLEET_LOOKUP_H
#include "libop/fleet/op_fleet_scope.h"

struct op_fleet_id {
	uint64_t key;
	uint32_t row; /* in the profile, or an op_string; OP_NONE until read */
};

struct op_fleet_ids {
	OP_TABLE(struct op_fleet_id) list;
};

static inline void op_drop_fleet_ids(struct op_fleet_ids *ids)
{
	op_table_clear(&ids->list);
}

/** Note that @id is needed, and set *@position, unless NULL, to its own. */
struct op_error *op_fleet_need(struct op_fleet_ids *ids, uint64_t id,
			       uint32_t *position);

/** What @id stands for, or OP_NONE. */
static inline uint32_t op_fleet_row(struct op_fleet_ids *ids, uint64_t id)
{
	const struct op_fleet_id *found = op_table_find(&ids->list, &id);

	return found ? found->row : OP_NONE;
}

/**
 * Ask for the "id, @columns" of each of @ids in @table, whose @types begin with
 * the id's.
 */
struct op_error *op_fleet_ask_for(const struct op_fleet_scope *scope,
				  const char *table, const char *columns,
				  const char *types,
				  const struct op_fleet_ids *ids,
				  struct op_reply *ret);
/** Fails if any of @ids, from @table, is still without its row. */
struct op_error *op_fleet_require(const struct op_fleet_scope *scope,
				  const char *table,
				  const struct op_fleet_ids *ids);

/* These add to @profile what @ids need, and fail if something is not there. */

struct op_error *op_fleet_read_texts(const struct op_fleet_scope *scope,
				     struct op_fleet_ids *ids,
				     struct op_profile *profile);
struct op_error *op_fleet_read_images(const struct op_fleet_scope *scope,
				      struct op_fleet_ids *ids,
				      struct op_profile *profile);

/* These add all that there are on the days of @scope, each id with a row. */

struct op_error *op_fleet_list_events(const struct op_fleet_scope *scope,
				      struct op_fleet_ids *ids,
				      struct op_profile *profile);
struct op_error *op_fleet_list_images(const struct op_fleet_scope *scope,
				      struct op_fleet_ids *ids,
				      struct op_profile *profile);

/** The events that a fleet has, of which a report takes those that it meets. */
struct op_fleet_events {
	struct op_fleet_ids ids;
	struct op_profile all;
};

/** Set *@ret to the event @id in @profile, or to OP_NONE if it is unknown. */
struct op_error *op_fleet_take_event(struct op_fleet_events *events,
				     uint64_t id, struct op_profile *profile,
				     uint32_t *ret);
#endif
