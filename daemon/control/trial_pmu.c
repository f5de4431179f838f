/* Trying the cycle counter. */
#include "daemon/control/pmu_diagnosis.h"
#include "daemon/control/trials.h"
#include "events/op_event_names.h"

/* Some PMUs, such as the Cortex-A9's, cannot tell modes apart. */
static int open_cycle_counter(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.config = PERF_COUNT_HW_CPU_CYCLES,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	int fd = op_perf_open(&attr, OWN_THREAD);

	if (fd >= 0 || (errno != EOPNOTSUPP && errno != EINVAL))
		return fd;
	attr.exclude_kernel = attr.exclude_hv = 0;
	return op_perf_open(&attr, OWN_THREAD);
}

static enum pmu_behaviour observe(void)
{
	if (op_cycles_can_sample())
		return PMU_SAMPLES;
	op_auto(fd) int fd = open_cycle_counter();
	uint64_t count = 0;

	if (fd < 0 && errno == EBUSY)
		return PMU_BUSY;
	if (fd < 0)
		return is_refusal(errno) ? PMU_FORBIDDEN : PMU_ABSENT;
	for (volatile int spin = 0; spin < 100000; spin++)
		continue;
	return read(fd, &count, sizeof(count)) > 0 && count ? PMU_ONLY_COUNTS :
							      PMU_STANDS_STILL;
}

void try_pmu(const struct machine *machine, struct finding *ret)
{
	const struct pmu_case observed = {
		.behaviour = observe(),
		.config = machine->config,
		.root = "",
		.is_armv7_kernel =
			op_starts_with(machine->system->machine, "armv7"),
	};

	pmu_diagnose(&observed, ret);
}
