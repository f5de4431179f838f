/* op_fleet_reading.h: a fleet in the place of a session. */
#ifndef OP_FLEET_READING_H
#define OP_FLEET_READING_H
#include "libop/fleet/op_clickhouse.h"
#include "libop/query/op_query.h"

/** Reach the fleet of @query, and add its name to @sessions. */
struct op_error *op_fleet_open(const struct op_query *query,
			       struct op_texts *sessions,
			       struct op_clickhouse **ret);

/** Set *@ret to all the time that the chosen hosts cover. Fails for none. */
struct op_error *op_fleet_held(struct op_clickhouse *server,
			       const struct op_query *query,
			       struct op_period *ret);

/**
 * As op_session_read(), with one segment, which holds little but what @query
 * chooses. The visitor must make it the profile of @selection, of which this
 * then fills in what only the server knows.
 */
struct op_error *op_fleet_read(struct op_clickhouse *server,
			       struct op_query *query,
			       const struct op_session_reader *reader,
			       struct op_selection *selection,
			       struct op_session_summary *ret);
#endif
