/* op_reading.h: the step of op_query_run() that sums segments. */
#ifndef OP_READING_H
#define OP_READING_H
#include "libop/query/op_query.h"

/**
 * Read the sessions of @selection into it, for the time that its coverage asks
 * for, and fill in the rest of that.
 */
struct op_error *op_read_sessions(struct op_query *query,
				  struct op_selection *selection);
#endif
