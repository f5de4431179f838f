/* trials.h: each tries one feature on this machine, and leaves no trace. */
#ifndef OPCONTROL_TRIALS_H
#define OPCONTROL_TRIALS_H
#include <errno.h>
#include <sched.h>
#include <sys/utsname.h>

#include "daemon/control/finding.h"
#include "daemon/control/settings.h"
#include "libop/perf/op_perf_open.h"

struct machine {
	const struct settings *settings;
	const struct kconfig *config; /* empty if the kernel does not tell */
	const struct utsname *system;
	bool samples; /* as try_sampling() found */
	bool walks_in_kernel; /* as try_unwinding() found */
};

/** @ret is zeroed beforehand. */
typedef void trial_function(const struct machine *machine, struct finding *ret);

trial_function try_sampling, try_permissions, try_locked_memory;
trial_function try_unwinding, try_off_cpu;
trial_function try_pmu;
trial_function try_kernel_names, try_vmlinux, try_bpf;
trial_function try_tracefs, try_cgroups, try_intel_pt;

#define OWN_THREAD ((struct op_perf_target){ -1, 0, -1 })
#define WHOLE_CPU ((struct op_perf_target){ sched_getcpu(), -1, -1 })

static inline bool is_refusal(int code)
{
	return code == EACCES || code == EPERM;
}

/** Whether cpu-clock opens for @target. If not, errno says why. */
bool clock_opens(struct op_perf_target target, bool in_kernel);
#endif
