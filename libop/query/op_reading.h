/* op_reading.h: the step of op_query_run() that sums segments. */
#ifndef OP_READING_H
#define OP_READING_H
#include "libop/fleet/op_clickhouse.h"
#include "libop/query/op_query.h"

/** The dimensions that @query needs of runs that have this @separation. */
uint32_t op_kept_dimensions(const struct op_query *query, uint32_t separation);

/**
 * Read the sessions of @selection into it, for the time that its coverage asks
 * for, and fill in the rest of that. Unless NULL, @fleet is its one session.
 */
struct op_error *op_read_sessions(struct op_query *query,
				  struct op_clickhouse *fleet,
				  struct op_selection *selection);
#endif
