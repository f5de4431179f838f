/* op_future_cgroup.h: a cgroup to keep to that need not exist yet. */
#ifndef OP_FUTURE_CGROUP_H
#define OP_FUTURE_CGROUP_H
#include "libop/perf/op_sampler.h"

/** Fails with OP_ERROR_USAGE unless @path is a cgroup, or can become one. */
struct op_error *op_check_future_cgroup(const char *path);

/**
 * op_sampler_open(), with all its checks. If the cgroup is missing, nothing is
 * sampled, and the sampler goes stale once it appears.
 */
struct op_error *op_sampler_open_ahead(const struct op_sampler_options *options,
				       struct op_sampler *ret);
#endif
