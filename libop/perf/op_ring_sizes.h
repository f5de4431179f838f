/* op_ring_sizes.h: how many bytes each CPU's two rings should have. */
#ifndef OP_RING_SIZES_H
#define OP_RING_SIZES_H
#include "libop/perf/op_sampler.h"

/** What to ask op_inbox_open() for: room for so many @samples, unless 0. */
size_t op_wanted_ring_size(const struct op_sampler *sampler, size_t samples);

/** How much of the @size that is on offer, a power of two, each ring takes. */
size_t op_sample_ring_size(const struct op_sampler *sampler, size_t size);
size_t op_process_ring_size(const struct op_sampler *sampler, size_t size);
#endif
