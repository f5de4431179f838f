/* pmu_diagnosis.h: why a machine's cycle counter does what it does. */
#ifndef OPCONTROL_PMU_DIAGNOSIS_H
#define OPCONTROL_PMU_DIAGNOSIS_H
#include "daemon/control/finding.h"

enum pmu_behaviour {
	PMU_SAMPLES,
	PMU_ONLY_COUNTS,
	PMU_STANDS_STILL,
	PMU_BUSY,
	PMU_FORBIDDEN,
	PMU_ABSENT,
};

struct pmu_case {
	enum pmu_behaviour behaviour;
	const struct kconfig *config;
	const char *root; /* of /proc and /sys; "" except in tests */
	bool is_armv7_kernel;
};

void pmu_diagnose(const struct pmu_case *observed, struct finding *ret);
#endif
