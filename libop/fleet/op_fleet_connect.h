/* op_fleet_connect.h: reaching a fleet in order to report on it. */
#ifndef OP_FLEET_CONNECT_H
#define OP_FLEET_CONNECT_H
#include "libop/fleet/op_clickhouse.h"

/**
 * Open the server at @url. Fails for a schema of another version, and for an
 * account whose settings would pass a part of a result off as the whole.
 */
struct op_error *op_fleet_connect(const char *url, struct op_notifier notifier,
				  struct op_clickhouse **ret);
#endif
