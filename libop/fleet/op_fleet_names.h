/*
 * op_fleet_names.h: the ids that a profile's items have in the fleet, and the
 * rows that tell the server of those that are new to it. Functions fail only
 * with OP_ERROR_NOMEM.
 */
#ifndef OP_FLEET_NAMES_H
#define OP_FLEET_NAMES_H
#include "libop/db/op_profile.h"
#include "libop/fleet/op_cargo.h"
#include "libop/fleet/op_native.h"

/**
 * A hash of @data, keyed so that no user of a host can make a name of theirs
 * take the place of another's.
 */
uint64_t op_fleet_id(const uint8_t *secret, const void *data, size_t size);

struct op_sent_id {
	uint64_t key;
};

struct op_sent_ids {
	OP_TABLE(struct op_sent_id) ids;
	size_t arrived; /* the first so many; the rest are on their way */
};

/** What the server has been told in one week. A zeroed one is empty. */
struct op_fleet_names {
	uint8_t secret[OP_FLEET_SECRET_BYTES];
	uint32_t week;
	struct op_sent_ids names, stacks;
	/* The rows to send. New functions and stacks go with the counts. */
	struct op_native rows[OP_FLEET_FUNCTIONS];
	struct op_cargo cargo;
	bool is_silent; /* the server has all that is met, so no row is made */
};

/** All that has been met is on the server. */
void op_fleet_names_settle(struct op_fleet_names *names);
/** Drop the rows, and forget what was met since they last settled. */
void op_fleet_names_undo(struct op_fleet_names *names);
/** Forget all but the secret and the week. */
void op_fleet_names_clear(struct op_fleet_names *names);

/** Names the items of one profile. Begin with a zeroed one. */
struct op_fleet_namer {
	struct op_fleet_names *names;
	const struct op_profile *profile;
	const uint8_t *session; /* its id, within which tickets count */
	/* Ids by position; 0 until they are needed. */
	uint64_t *texts, *events, *images, *functions, *stacks;
	uint64_t *outsides; /* by image: the function for code in none */
	struct op_writer content; /* of the item at hand */
	struct op_buffer frames;
};

/** This also names the functions that redeem tickets. Drop it in any case. */
struct op_error *op_fleet_namer_open(struct op_fleet_namer *namer,
				     struct op_fleet_names *names,
				     const uint8_t *session,
				     const struct op_profile *profile);
void op_drop_fleet_namer(struct op_fleet_namer *namer);

struct op_error *op_fleet_name_event(struct op_fleet_namer *namer,
				     uint32_t event, uint64_t *ret);
struct op_error *op_fleet_name_count(struct op_fleet_namer *namer,
				     const struct op_count *count,
				     struct op_cargo_count *ret);
#endif
