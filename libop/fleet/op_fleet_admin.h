/* op_fleet_admin.h: creating a fleet's tables, and deleting old samples. */
#ifndef OP_FLEET_ADMIN_H
#define OP_FLEET_ADMIN_H
#include "libop/fleet/op_fleet_meta.h"

/**
 * Create what is missing, and tell in @ret what is there now. @cluster may be
 * NULL. Unless that is replicated, this reaches only the one server. Fails with
 * OP_ERROR_USAGE, changing nothing, if the database holds something else.
 */
struct op_error *op_fleet_init(struct op_clickhouse *server,
			       const char *cluster, struct op_fleet_meta *ret);

/**
 * Delete the days that ended at least @age ago by the server's clock, and keep
 * hosts from pushing them again. It reaches as far as op_fleet_init() does.
 */
struct op_error *op_fleet_expire(struct op_clickhouse *server, int64_t age,
				 struct op_fleet_meta *ret);
#endif
