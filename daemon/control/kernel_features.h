/* kernel_features.h: which kernel options each of our features takes. */
#ifndef OPCONTROL_KERNEL_FEATURES_H
#define OPCONTROL_KERNEL_FEATURES_H
#include "daemon/control/kconfig.h"

enum feature_id {
	FEATURE_SAMPLING,
	FEATURE_DAEMON,
	FEATURE_TIMER,
	FEATURE_PMU,
	FEATURE_KERNEL_NAMES,
	FEATURE_KERNEL_STACKS,
	FEATURE_VMLINUX,
	FEATURE_BPF,
	FEATURE_UNWINDER,
	FEATURE_OFF_CPU,
	FEATURE_TRACEPOINTS,
	FEATURE_CGROUPS,
	FEATURE_INTEL_PT,
	FEATURE_COUNT
};

/** Lines such as "CONFIG_NET=y CONFIG_UNIX=y", with room for all there are. */
struct additions {
	char text[1024];
};

struct plan;

struct feature {
	const char *topic, *purpose;
	void (*plan)(struct plan *plan);
};

extern const struct feature feature_table[FEATURE_COUNT];

/** Whether the architecture of @config can have the feature @id at all. */
bool feature_applies(const struct kconfig *config, enum feature_id id);

/**
 * Add to @additions, once each, the fewest lines that give @config the feature
 * @id when they are appended to it and 'make olddefconfig' is run. For an empty
 * @config, those that are off by default.
 */
void feature_additions(const struct kconfig *config, enum feature_id id,
		       struct additions *additions);
#endif
