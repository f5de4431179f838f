/* op_health.h: a recording's state, as opcontrol --status shows it. */
#ifndef OP_HEALTH_H
#define OP_HEALTH_H
#include "libop/collect/op_collection.h"

/** All that is known without a collector, so a broker may call it too. */
void op_health_describe(const struct op_collection_setup *setup,
			struct op_daemon_state *ret);
/** Add the losses that @profile has yet to flush. */
void op_health_add_unflushed(const struct op_profile *profile,
			     struct op_health *health);
#endif
