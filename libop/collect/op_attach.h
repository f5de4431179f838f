/* op_attach.h: catching up with threads that are born while events open. */
#ifndef OP_ATTACH_H
#define OP_ATTACH_H
#include "libop/perf/op_sampler.h"

/**
 * Give the per-task @sampler the threads of @pids that are not among the tasks
 * of @options. New descendants are added to @pids.
 */
struct op_error *op_attach_latecomers(const struct op_sampler_options *options,
				      struct op_sampler *sampler,
				      struct op_numbers *pids);
#endif
