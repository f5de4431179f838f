/* op_hosts.h: how many machines a profile is from, and for how long. */
#ifndef OP_HOSTS_H
#define OP_HOSTS_H
#include "libop/query/op_coverage.h"

/** Set the hosts and host_time of @coverage from the stretches of @profile. */
struct op_error *op_count_hosts(const struct op_profile *profile,
				struct op_coverage *coverage);
#endif
