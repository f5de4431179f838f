#include "libop/pt/op_pt_clock.h"

/* The words of an AUXTRACE_INFO record. Old ones end early. */
enum word {
	PMU_TYPE,
	TIME_SHIFT,
	TIME_MULTIPLIER,
	TIME_ZERO,
	HAS_TIME_ZERO,
	TSC_BIT,
	IS_SNAPSHOT = 8,
	MTC_PERIOD_BITS = 11,
	TSC_TO_CTC_NUMERATOR,
	TSC_TO_CTC_DENOMINATOR,
	NOMINAL_RATIO = 15,
};

static uint64_t word(const struct op_perf_header *header, enum word which)
{
	return which < header->aux_info.count ? header->aux_info.items[which] :
						0;
}

/* Like "GenuineIntel,6,78,3". libipt works round that model's errata. */
static void name_cpu(struct pt_config *config, const char *id)
{
	unsigned long numbers[3] = {};
	char *at = id ? strpbrk(id, ",-") : NULL;

	for (size_t i = 0; at && *at && i < OP_COUNT_OF(numbers); i++)
		numbers[i] = strtoul(at + 1, &at, 10);
	if (!numbers[0] || strncmp(id, "GenuineIntel", 12) != 0)
		return;
	config->cpu = (struct pt_cpu){ pcv_intel, numbers[0], numbers[1],
				       numbers[2] };
	pt_cpu_errata(&config->errata, &config->cpu);
}

struct op_pt_setup op_pt_setup_of(const struct op_perf_header *header)
{
	uint64_t period_bits = word(header, MTC_PERIOD_BITS);
	struct op_pt_setup setup = {
		.config = { .size = sizeof(struct pt_config),
			    .cpuid_0x15_eax =
				    word(header, TSC_TO_CTC_DENOMINATOR),
			    .cpuid_0x15_ebx =
				    word(header, TSC_TO_CTC_NUMERATOR),
			    .nom_freq = word(header, NOMINAL_RATIO) },
		.conversion = { .shift = word(header, TIME_SHIFT),
				.multiplier = word(header, TIME_MULTIPLIER),
				.zero = word(header, TIME_ZERO) },
		.attr = &header->events.items->attr,
		.has_snapshots = word(header, IS_SNAPSHOT),
	};

	op_for_each (event, &header->events)
		if (event->attr.type == word(header, PMU_TYPE))
			setup.attr = &event->attr;
	if (period_bits)
		setup.config.mtc_freq = ((setup.attr->config & period_bits) >>
					 __builtin_ctzll(period_bits)) &
					15;
	setup.has_times = word(header, HAS_TIME_ZERO) &&
			  setup.conversion.multiplier &&
			  setup.conversion.shift < 64 &&
			  setup.attr->config & word(header, TSC_BIT);
	name_cpu(&setup.config, header->cpu_id);
	return setup;
}
