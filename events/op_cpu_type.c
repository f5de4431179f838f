#include "events/op_cpu_type.h"

#include <string.h>

#include "events/op_pfm.h"

static const struct {
	const char *oprofile, *pfm;
} cpu_types[] = {
	{ "i386/p4", "netburst" },
	{ "i386/p4-ht", "netburst" },
	{ "i386/core", "coreduo" },
	{ "i386/core_2", "core" },
	{ "i386/atom", "atom" },
	{ "i386/arch_perfmon", "ix86arch" },
	{ "i386/core_i7", "nhm" },
	{ "i386/nehalem", "nhm" },
	{ "i386/westmere", "wsm" },
	{ "i386/sandybridge", "snb" },
	{ "i386/ivybridge", "ivb" },
	{ "i386/haswell", "hsw" },
	{ "i386/broadwell", "bdw" },
	{ "i386/skylake", "skl" },
	{ "i386/silvermont", "slm" },
	{ "i386/goldmont", "glm" },
	{ "i386/athlon", "amd64_k7" },
	{ "x86-64/hammer", "amd64_k8_revg" },
	{ "x86-64/family10", "amd64_fam10h_barcelona" },
	{ "x86-64/family11h", "amd64_fam11h_turion" },
	{ "x86-64/family12h", "amd64_fam12h_llano" },
	{ "x86-64/family14h", "amd64_fam14h_bobcat" },
	{ "x86-64/family15h", "amd64_fam15h_interlagos" },
	{ "arm/armv7", "arm_ac8" },
	{ "arm/armv7-ca7", "arm_ac7" },
	{ "arm/armv7-ca9", "arm_ac9" },
	{ "arm/armv7-ca15", "arm_ac15" },
	{ "arm/armv7-krait", "qcom_krait" },
	{ "arm/armv8-ca53", "arm_ac53" },
	{ "arm/armv8-ca57", "arm_ac57" },
	{ "arm/armv8-xgene", "arm_xgene" },
	{ "ppc64/power7", "power7" },
	{ "ppc64/power8", "power8" },
	{ "ppc64/power9", "power9" },
};

const char *op_cpu_type(void)
{
	const char *name = "generic";

	/* Intel's architectural events are a PMU beside the model's own. */
	for (pfm_pmu_info_t pmu = { 0 }; op_pfm_next_pmu(&pmu);) {
		if (pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		name = pmu.desc;
		if (pmu.pmu != PFM_PMU_INTEL_X86_ARCH)
			break;
	}
	return name;
}

struct op_error *op_cpu_type_choose(const char *name)
{
	const char *wanted = name;

	for (size_t i = 0; i < OP_COUNT_OF(cpu_types); i++)
		if (!strcasecmp(name, cpu_types[i].oprofile))
			wanted = cpu_types[i].pfm;
	if (setenv("LIBPFM_FORCE_PMU", wanted, 1))
		return op_error_nomem();
	/* libpfm4 settles for any name that begins with it. */
	for (pfm_pmu_info_t pmu = { 0 }; op_pfm_next_pmu(&pmu);)
		if (!strcasecmp(pmu.name, wanted))
			return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "no events are known for the CPU type %s", name),
		"name a CPU of this machine's architecture: on x86 as in i386/skylake or amd64_fam19h_zen3, on ARM as in arm/armv8-ca53");
}
