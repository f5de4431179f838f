#include "libop/perf/op_ring_sizes.h"

#include "libop/perf/op_walk_parts.h"
#include "libutil/op_time.h"

enum {
	/* At 4 kHz the default holds over a second of samples. */
	DEFAULT_RING_SIZE = 256 << 10,
	MAX_RING_SIZE = 64 << 20,
	SAMPLE_SIZE = 56,

	/* With stacks, the smallest holds 16 ms at 4 kHz. */
	MIN_STACK_RING_SIZE = 4 << 20,
	MAX_STACK_RING_SIZE = 16 << 20,
	ALL_STACK_RINGS_SIZE = 32 << 20,

	/* A slow rate gets less than that. */
	STACK_RINGS_A_SECOND = 8,
	MIN_COPY_RING_SIZE = 1 << 20,
	WAITS_A_SECOND = 2000, /* that a CPU walks in a burst */
	/* What a sample takes while the kernel is still learning rules. */
	WALKED_SIZE = 20 << 10,
	/* Half of a ring is the most that it may hand over at once. */
	MIN_WALK_RING_SIZE = 256 << 10,
	ALL_WALK_RINGS_SIZE = 8 << 20,

	/* An exec takes 1 KiB, and a loop of mprotect calls 100 KiB a ms. */
	MIN_PROCESS_RING_SIZE = 128 << 10,
	MAX_PROCESS_RING_SIZE = 1 << 20,
	ALL_PROCESS_RINGS_SIZE = 8 << 20,
};

size_t op_wanted_ring_size(const struct op_sampler *sampler, size_t samples)
{
	size_t share = ALL_STACK_RINGS_SIZE / sampler->cpus.count;

	if (op_sampler_takes_stacks(sampler))
		return OP_MAX(OP_MIN(share, MAX_STACK_RING_SIZE),
			      MIN_STACK_RING_SIZE);
	return samples ? OP_MIN(samples, MAX_RING_SIZE / SAMPLE_SIZE) *
				 SAMPLE_SIZE :
			 DEFAULT_RING_SIZE;
}

/* A loss here costs every process its names, so these rings are generous. */
size_t op_process_ring_size(const struct op_sampler *sampler, size_t size)
{
	size_t wanted = op_sampler_takes_stacks(sampler) ? size / 16 : size * 4;

	while (wanted > MAX_PROCESS_RING_SIZE ||
	       wanted * sampler->cpus.count > ALL_PROCESS_RINGS_SIZE)
		wanted /= 2;
	return OP_MAX(wanted, OP_MIN(size, MIN_PROCESS_RING_SIZE));
}

/* 0 if the rate depends on how often the event occurs. */
static uint64_t samples_a_second(const struct perf_event_attr *attr)
{
	bool is_clock = attr->type == PERF_TYPE_SOFTWARE &&
			attr->config <= PERF_COUNT_SW_TASK_CLOCK;

	if (attr->freq)
		return attr->sample_freq;
	return is_clock ? OP_SECOND / attr->sample_period + 1 : 0;
}

static uint64_t smallest_stack_ring(const struct op_sampler *sampler)
{
	uint64_t share = ALL_WALK_RINGS_SIZE / sampler->cpus.count;

	if (sampler->copies_stacks)
		return MIN_COPY_RING_SIZE;
	return OP_MAX(OP_MIN(share, 2 * OP_MAX_HANDED_STACK),
		      MIN_WALK_RING_SIZE);
}

/* Rings of stacks are resident and large, so a slow rate gets less of @size. */
size_t op_sample_ring_size(const struct op_sampler *sampler, size_t size)
{
	uint64_t needed = 0;

	if (!op_sampler_takes_stacks(sampler))
		return size;
	op_for_each (source, &sampler->sources) {
		bool is_waits = source->role == OP_ROLE_WAITS;

		if (!op_source_samples(source) && !is_waits)
			continue;
		uint64_t rate = is_waits ? WAITS_A_SECOND :
					   samples_a_second(&source->attr);

		if (!rate)
			return size;
		needed += rate *
			  (sampler->copies_stacks ? OP_STACK_COPY_SIZE :
						    WALKED_SIZE) /
			  STACK_RINGS_A_SECOND;
	}
	while (size / 2 >= OP_MAX(needed, smallest_stack_ring(sampler)))
		size /= 2;
	return size;
}
