#include "libop/unwind/op_cpu.h"

#include <linux/perf_event.h>

#if defined(__x86_64__)
static const struct op_cpu *const wide = &op_cpu_x86_64;
static const struct op_cpu *const narrow = &op_cpu_i386;
#elif defined(__i386__)
static const struct op_cpu *const wide, *const narrow = &op_cpu_i386;
#elif defined(__aarch64__)
static const struct op_cpu *const wide = &op_cpu_arm64;
static const struct op_cpu *const narrow = &op_cpu_arm;
#elif defined(__arm__)
static const struct op_cpu *const wide, *const narrow = &op_cpu_arm;
#else
static const struct op_cpu *const wide, *const narrow;
#endif

uint64_t op_cpu_sampled_registers(void)
{
	const struct op_cpu *cpu = wide ? wide : narrow;
	uint64_t mask = cpu ? 1ULL << cpu->sampled_pc : 0;

	for (int i = 0; cpu && i < cpu->register_count; i++)
		if (cpu->sampled_as[i] >= 0)
			mask |= 1ULL << cpu->sampled_as[i];
	return mask;
}

const struct op_cpu *op_cpu_of_host(uint64_t abi)
{
	if (abi == PERF_SAMPLE_REGS_ABI_64)
		return wide;
	return abi == PERF_SAMPLE_REGS_ABI_32 ? narrow : NULL;
}

void op_cpu_load(const struct op_cpu *cpu, const void *sampled, uint64_t mask,
		 struct op_registers *ret)
{
	uint64_t word =
		cpu->convention.word_size == 8 ? UINT64_MAX : UINT32_MAX;
	const uint64_t *next = sampled;
	uint64_t by_number[64];

	for (uint64_t left = mask; left; left &= left - 1)
		by_number[__builtin_ctzll(left)] = *next++ & word;
	ret->pc = mask >> cpu->sampled_pc & 1 ? by_number[cpu->sampled_pc] : 0;
	ret->known = 0;
	for (int i = 0; i < cpu->register_count; i++) {
		if (cpu->sampled_as[i] < 0 || !(mask >> cpu->sampled_as[i] & 1))
			continue;
		ret->values[i] = by_number[cpu->sampled_as[i]];
		ret->known |= 1ULL << i;
	}
}
