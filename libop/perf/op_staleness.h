/*
 * op_staleness.h: events on whole CPUs that must be opened again. They end for
 * good when their CPU goes offline, as in a suspend, or their cgroup is
 * removed, as when a service is restarted, and the kernel tells of neither.
 */
#ifndef OP_STALENESS_H
#define OP_STALENESS_H
#include "libop/perf/op_sampler.h"

/**
 * Why @sampler, which was opened for @cgroup or NULL, misses samples that a new
 * one would get; or NULL. Call it some times a second, once the records that
 * describe processes are on. Each call looks at only a few CPUs' events.
 */
const char *op_sampler_staleness(struct op_sampler *sampler,
				 const char *cgroup);
#endif
