#include "daemon/control/check.h"

#include <sys/utsname.h>

#include "daemon/control/trials.h"

static const struct {
	const char *topic;
	trial_function *run;
} trials[] = {
	{ "Sampling", try_sampling }, /* first: it decides the exit status */
	{ "PMU", try_pmu },
	{ "Permissions", try_permissions },
	{ "Locked memory", try_locked_memory },
	{ "Unwinding", try_unwinding },
	{ "Off-CPU", try_off_cpu },
	{ "Kernel names", try_kernel_names },
	{ "vmlinux", try_vmlinux },
	{ "BPF", try_bpf },
	{ "tracefs", try_tracefs },
	{ "cgroups", try_cgroups },
	{ "Intel PT", try_intel_pt },
};

struct op_error *check_machine(const struct settings *settings)
{
	op_auto(kconfig) struct kconfig config = { 0 };
	struct utsname system = { 0 };
	struct machine machine = { settings, &config, &system, true, false };

	uname(&system);
	kconfig_read_running(&config);
	printf("Linux %s on %s, as user %u\n", system.release, system.machine,
	       geteuid());
	for (size_t i = 0; i < OP_COUNT_OF(trials); i++) {
		struct finding finding = { 0 };

		trials[i].run(&machine, &finding);
		finding_print(trials[i].topic, &finding);
		if (trials[i].run == try_sampling)
			machine.samples = finding.verdict != VERDICT_NO;
		if (trials[i].run == try_unwinding)
			machine.walks_in_kernel =
				finding.verdict == VERDICT_YES;
	}
	return machine.samples ? NULL :
				 op_error_new(OP_ERROR_MISSING,
					      "Sampling cannot work here.");
}

/* What options cannot settle. */
static const char *pmu_proviso(const struct kconfig *config)
{
	if (kconfig_state(config, "ARM_PMUV3") == KCONFIG_OFF)
		return "; the device tree needs a pmu node, and an ARMv8 CPU CONFIG_ARM_PMUV3=y";
	if (kconfig_has(config, "ARM") || kconfig_has(config, "ARM64"))
		return "; a device tree needs a pmu node too";
	return "";
}

static enum verdict judge_feature(const struct kconfig *config,
				  enum feature_id id)
{
	struct finding finding = { 0 };
	struct additions additions = { "" };

	feature_additions(config, id, &additions);
	finding_set(&finding, *additions.text ? VERDICT_NO : VERDICT_YES,
		    "%s%s", feature_table[id].purpose,
		    id == FEATURE_PMU ? pmu_proviso(config) : "");
	if (*additions.text)
		finding_cure(&finding, "add %s", additions.text);
	finding_print(feature_table[id].topic, &finding);
	return finding.verdict;
}

/* An option of Debian's and Android's kernels. */
static void judge_permissions(const struct kconfig *config)
{
	static const struct finding restricted = {
		VERDICT_PARTLY,
		"only root may sample, by CONFIG_SECURITY_PERF_EVENTS_RESTRICT",
		"once it runs, 'sysctl kernel.perf_event_paranoid=2' lets users sample"
	};

	if (kconfig_has(config, "SECURITY_PERF_EVENTS_RESTRICT"))
		finding_print("Permissions", &restricted);
}

struct op_error *check_kernel_config(const char *path)
{
	op_auto(kconfig) struct kconfig config = { 0 };
	enum verdict verdicts[FEATURE_COUNT] = { VERDICT_YES };
	bool lacks_any = false;

	OP_TRY(kconfig_read(path, &config));
	fputs("Linux ", stdout);
	if (config.major)
		printf("%u.%u ", config.major, config.minor);
	printf("for %s, by its configuration\n", config.architecture);
	for (int id = 0; id < FEATURE_COUNT; id++) {
		if (feature_applies(&config, id))
			verdicts[id] = judge_feature(&config, id);
		lacks_any |= verdicts[id] == VERDICT_NO;
	}
	judge_permissions(&config);
	if (lacks_any)
		puts("Append the options to .config, one a line, and run 'make olddefconfig'.");
	return verdicts[FEATURE_SAMPLING] == VERDICT_YES ?
		       NULL :
		       op_error_new(OP_ERROR_MISSING,
				    "Sampling cannot work with this kernel.");
}
