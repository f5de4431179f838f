#include "daemon/control/pmu_diagnosis.h"

#include <string.h>

#include "daemon/control/hardware.h"

#define VIRTUAL_CURE \
	"have the host pass it on (QEMU: -cpu host,pmu=on), or change instance type"
#define SEE_LOG "the kernel's log may say why: 'dmesg | grep -iE \"pmu|perf\"'"

static void ask_for_node(const struct pmu_case *observed,
			 const struct hardware *hardware, struct finding *ret)
{
	bool several = strstr(hardware->compatibles, " and ");

	finding_set(ret, VERDICT_NO, "the device tree has no pmu node");
	finding_cure(
		ret,
		"add %s with compatible = %s and the interrupts that the SoC's manual gives%s%s",
		several ? "a pmu node for each kind of core," : "a pmu node",
		*hardware->compatibles ?
			hardware->compatibles :
			"this CPU's string in the kernel's arm/pmu.yaml",
		observed->is_armv7_kernel && hardware->is_armv8 ?
			"; a 32-bit kernel without CONFIG_ARM_PMUV3 needs \"arm,cortex-a7-pmu\" as a second string" :
			"",
		hardware->is_virtual ? "; in a virtual machine, " VIRTUAL_CURE :
				       "");
}

static void explain_device_tree(const struct pmu_case *observed,
				const struct hardware *hardware,
				struct finding *ret)
{
	if (!*hardware->node) {
		ask_for_node(observed, hardware, ret);
	} else if (hardware->node_is_disabled) {
		finding_set(ret, VERDICT_NO,
			    "the device tree disables its node %s",
			    hardware->node);
		finding_cure(ret, "give that node status = \"okay\"");
	} else {
		finding_set(ret, VERDICT_NO,
			    "no driver took the device tree's node %s",
			    hardware->node);
		finding_cure(
			ret,
			"the kernel needs CONFIG_ARM_PMU=y%s, and the node compatible = %s; " SEE_LOG,
			observed->is_armv7_kernel && hardware->is_armv8 ?
				" CONFIG_ARM_PMUV3=y" :
				"",
			*hardware->compatibles ? hardware->compatibles :
						 "a string for this CPU");
	}
}

static void explain_absence(const struct pmu_case *observed,
			    const struct hardware *hardware,
			    struct finding *ret)
{
	if (observed->config->architecture &&
	    finding_cure_by_options(ret, observed->config, FEATURE_PMU)) {
		finding_set(ret, VERDICT_NO, "the kernel has no driver for it");
	} else if (*hardware->driver) {
		finding_set(ret, VERDICT_NO, "the driver %s offers no cycles",
			    hardware->driver);
		finding_cure(ret,
			     hardware->is_virtual ? VIRTUAL_CURE : SEE_LOG);
	} else if (hardware->has_arm_device_tree) {
		explain_device_tree(observed, hardware, ret);
	} else if (hardware->is_virtual) {
		finding_set(
			ret, VERDICT_NO,
			"this virtual machine hides it, so no hardware events");
		finding_cure(ret, VIRTUAL_CURE);
	} else {
		finding_set(ret, VERDICT_NO,
			    "the kernel found none, so no hardware events");
		finding_cure(ret, SEE_LOG);
	}
}

static void explain_silence(const struct pmu_case *observed,
			    const struct hardware *hardware,
			    struct finding *ret)
{
	bool counts = observed->behaviour == PMU_ONLY_COUNTS;

	finding_set(ret, counts ? VERDICT_PARTLY : VERDICT_NO,
		    "cycles %s, so cpu-clock is the default",
		    counts ? "count but never interrupt" :
			     "open but never count");
	if (*hardware->node && counts)
		finding_cure(
			ret,
			"check interrupts and interrupt-affinity in the device tree's node %s",
			hardware->node);
	else if (hardware->is_virtual)
		finding_cure(ret, VIRTUAL_CURE);
	else if (*hardware->node)
		finding_cure(
			ret,
			"the firmware must allow non-invasive debug; on a CPU that boots in secure mode, add secure-reg-access to the device tree's node %s",
			hardware->node);
	else if (!observed->config->architecture ||
		 !finding_cure_by_options(ret, observed->config, FEATURE_PMU))
		finding_cure(ret, SEE_LOG);
}

void pmu_diagnose(const struct pmu_case *observed, struct finding *ret)
{
	struct hardware hardware = { 0 };

	hardware_survey(observed->root, &hardware);
	if (observed->behaviour == PMU_SAMPLES) {
		finding_set(ret, VERDICT_YES, "cycles give samples (driver %s)",
			    *hardware.driver ? hardware.driver : "unknown");
	} else if (observed->behaviour == PMU_BUSY) {
		finding_set(ret, VERDICT_NO,
			    "another program has the counters to itself");
		finding_cure(ret, "end it, or use cpu-clock");
	} else if (observed->behaviour == PMU_FORBIDDEN && *hardware.driver) {
		finding_set(ret, VERDICT_UNTRIED,
			    "the driver %s is there, but refuses you",
			    hardware.driver);
	} else if (observed->behaviour >= PMU_FORBIDDEN) {
		explain_absence(observed, &hardware, ret);
	} else {
		explain_silence(observed, &hardware, ret);
	}
}
