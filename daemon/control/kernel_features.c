#include "daemon/control/kernel_features.h"

#include <string.h>

struct plan {
	const struct kconfig *config;
	struct additions *additions;
};

static bool has(const struct plan *plan, const char *name)
{
	return kconfig_has(plan->config, name);
}

static bool is_off(const struct plan *plan, const char *name)
{
	return kconfig_state(plan->config, name) == KCONFIG_OFF;
}

static void add_line(struct plan *plan, const char *name, char value)
{
	char *text = plan->additions->text;
	size_t used = strlen(text);
	char line[64];

	snprintf(line, sizeof(line), "CONFIG_%s=%c", name, value);
	if (!strstr(text, line))
		snprintf(text + used, sizeof(plan->additions->text) - used,
			 "%s%s", used ? " " : "", line);
}

/* For an option that is off unless it is asked for. */
static void need(struct plan *plan, const char *name)
{
	if (!has(plan, name))
		add_line(plan, name, 'y');
}

static void forbid(struct plan *plan, const char *name)
{
	if (has(plan, name))
		add_line(plan, name, 'n');
}

/* For one that comes by itself with its dependencies, unless turned off. */
static void need_default(struct plan *plan, const char *name)
{
	if (is_off(plan, name))
		need(plan, name);
}

static void need_perf_events(struct plan *plan)
{
	need_default(plan, "MMU"); /* every recording forks */
	if (has(plan, "X86") || has(plan, "X86_64")) /* which select it */
		return;
	if (has(plan, "PROFILING"))
		need_default(plan, "PERF_EVENTS");
	else
		need(plan, "PERF_EVENTS");
}

static void need_unix_sockets(struct plan *plan)
{
	need(plan, "NET");
	if (kconfig_state(plan->config, "UNIX") != KCONFIG_MODULE)
		need(plan, "UNIX");
}

static void plan_sampling(struct plan *plan)
{
	need_perf_events(plan);
	need_default(plan, "PROC_FS");
	need_default(plan, "SYSFS");
	need_default(plan, "FUTEX");
	need_default(plan, "EVENTFD");
	need_default(plan, "SIGNALFD");
	need_default(plan, "FILE_LOCKING");
	need_unix_sockets(plan);
}

static void plan_daemon(struct plan *plan)
{
	plan_sampling(plan);
	need_default(plan, "EPOLL");
	need_default(plan, "TIMERFD");
	if (has(plan, "MEMFD_CREATE") || has(plan, "TMPFS"))
		return;
	/* Older kernels do not offer it by itself. */
	if (is_off(plan, "MEMFD_CREATE")) {
		need(plan, "MEMFD_CREATE");
		return;
	}
	need_default(plan, "SHMEM");
	need(plan, "TMPFS");
}

static void plan_timer(struct plan *plan)
{
	need(plan, "HIGH_RES_TIMERS");
}

static void plan_pmu(struct plan *plan)
{
	need_perf_events(plan);
	need_default(plan, "ARM_PMU");
	need_default(plan, "RISCV_PMU");
	need_default(plan, "RISCV_PMU_SBI");
	/* Offered only for one 32-bit x86 CPU. The interrupt comes through it.
	 */
	if (!has(plan, "X86_LOCAL_APIC"))
		need_default(plan, "X86_UP_APIC");
}

static void plan_kernel_names(struct plan *plan)
{
	need_default(plan, "PROC_FS");
	need_default(plan, "KALLSYMS");
}

/* Only x86 offers an unwinder that takes any code address for a caller. */
static void plan_kernel_stacks(struct plan *plan)
{
	if (has(plan, "UNWINDER_GUESS"))
		need(plan, has(plan, "X86_64") ? "UNWINDER_ORC" :
						 "UNWINDER_FRAME_POINTER");
}

static void plan_vmlinux(struct plan *plan)
{
	if (has(plan, "DEBUG_INFO"))
		return;
	need(plan, "DEBUG_KERNEL");
	/* Since 5.18 the choice of a DWARF version selects DEBUG_INFO. */
	need(plan, kconfig_predates(plan->config, 5, 18) ||
				   is_off(plan, "DEBUG_INFO") ?
			   "DEBUG_INFO" :
			   "DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT");
}

static void plan_bpf(struct plan *plan)
{
	need_unix_sockets(plan);
	need(plan, "BPF_SYSCALL");
}

/* These are on by default since 4.11, and select EVENT_TRACING. */
static bool gets_probe_events(const struct plan *plan)
{
	if (has(plan, "KPROBES") && !is_off(plan, "KPROBE_EVENTS") &&
	    has(plan, "HAVE_REGS_AND_STACK_ACCESS_API"))
		return !kconfig_predates(plan->config, 4, 11);
	return has(plan, "ARCH_SUPPORTS_UPROBES") && has(plan, "MMU") &&
	       !is_off(plan, "UPROBE_EVENTS") &&
	       !kconfig_predates(plan->config, 4, 11);
}

/* It comes by itself with either kind of probe event. */
static void need_bpf_events(struct plan *plan)
{
	if (has(plan, "BPF_EVENTS"))
		return;
	need_perf_events(plan);
	need(plan, "FTRACE");
	if (!gets_probe_events(plan))
		need(plan, "UPROBE_EVENTS");
}

static void plan_unwinder(struct plan *plan)
{
	need(plan, "BPF_SYSCALL");
	need_bpf_events(plan);
	/* The interpreter cannot run the callbacks of bpf_loop(). */
	if (!has(plan, "BPF_JIT") && kconfig_predates(plan->config, 6, 10))
		need(plan, "MODULES");
	need(plan, "BPF_JIT");
	plan_vmlinux(plan);
	forbid(plan, "DEBUG_INFO_REDUCED");
	forbid(plan, "DEBUG_INFO_SPLIT");
	need(plan, "DEBUG_INFO_BTF");
}

/* Newer kernels have a tracepoint where a wait ends. */
static void plan_off_cpu(struct plan *plan)
{
	plan_unwinder(plan);
	if (!kconfig_predates(plan->config, 6, 15) ||
	    has(plan, "KPROBE_EVENTS"))
		return;
	if (kconfig_predates(plan->config, 6, 10))
		need(plan, "MODULES");
	need(plan, "KPROBES");
	need_default(plan, "KPROBE_EVENTS");
}

static void plan_tracepoints(struct plan *plan)
{
	need_perf_events(plan);
	if (has(plan, "EVENT_TRACING"))
		return;
	need(plan, "FTRACE");
	if (!gets_probe_events(plan))
		need(plan, "ENABLE_DEFAULT_TRACERS");
}

static void plan_cgroups(struct plan *plan)
{
	need_perf_events(plan);
	need(plan, "CGROUPS");
	need(plan, "CGROUP_PERF");
}

static void plan_intel_pt(struct plan *plan)
{
	need_default(plan, "CPU_SUP_INTEL");
}

const struct feature feature_table[FEATURE_COUNT] = {
	[FEATURE_SAMPLING] = { "Sampling", "recording with operf",
			       plan_sampling },
	[FEATURE_DAEMON] = { "Daemon", "recording with opcontrol",
			     plan_daemon },
	[FEATURE_TIMER] = { "Timer", "cpu-clock out of step with the tick",
			    plan_timer },
	[FEATURE_PMU] = { "PMU", "the driver for hardware events", plan_pmu },
	[FEATURE_KERNEL_NAMES] = { "Kernel names", "/proc/kallsyms",
				   plan_kernel_names },
	[FEATURE_KERNEL_STACKS] = { "Kernel stacks",
				    "an unwinder that does not guess",
				    plan_kernel_stacks },
	[FEATURE_VMLINUX] = { "vmlinux", "the kernel's source lines",
			      plan_vmlinux },
	[FEATURE_BPF] = { "BPF", "quicker kernel names, from Linux 5.13 on",
			  plan_bpf },
	[FEATURE_UNWINDER] = { "Unwinding",
			       "stacks walked in the kernel, from Linux 5.17 on",
			       plan_unwinder },
	[FEATURE_OFF_CPU] = { "Off-CPU", "operf --off-cpu, from Linux 5.18 on",
			      plan_off_cpu },
	[FEATURE_TRACEPOINTS] = { "tracefs", "tracepoints as events",
				  plan_tracepoints },
	[FEATURE_CGROUPS] = { "cgroups", "--cgroup, and samples by cgroup",
			      plan_cgroups },
	[FEATURE_INTEL_PT] = { "Intel PT", "instruction traces with optrace",
			       plan_intel_pt },
};

bool feature_applies(const struct kconfig *config, enum feature_id id)
{
	if (id == FEATURE_UNWINDER || id == FEATURE_OFF_CPU)
		return kconfig_has(config, "X86_64") ||
		       kconfig_has(config, "ARM64");
	return id != FEATURE_INTEL_PT || kconfig_has(config, "X86");
}

void feature_additions(const struct kconfig *config, enum feature_id id,
		       struct additions *additions)
{
	feature_table[id].plan(&(struct plan){ config, additions });
}
