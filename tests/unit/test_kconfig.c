/* The expected options follow from the Kconfig files of Linux 6.1. */
#include <string.h>

#include "daemon/control/kernel_features.h"
#include "tests/unit/unit.h"

#define OFF(name) "# CONFIG_" #name " is not set\n"
#define ON(name) "CONFIG_" #name "=y\n"

static struct op_error *read_text(const char *text, struct kconfig *ret)
{
	kconfig_clear(ret);
	unit_write_text("config", text);
	return kconfig_read("config", ret);
}

TEST(kconfig_reads_as_people_save_it)
{
	op_auto(kconfig) struct kconfig config = { 0 };

	assert_ok(read_text(
		"\xef\xbb\xbf# Linux/arm 5.10.12 Kernel Configuration\r\n\r\n"
		"  CONFIG_ARM = y \r\n"
		"CONFIG_A=y\r#CONFIG_A  is  not set\n"
		"# CONFIG_B is not set\nconfig_b=Y # mine\n"
		"CONFIG_C=m\t\nCONFIG_D=n\n# CONFIG_E=y\n# CONFIG_F is nice\n"
		"CONFIG_CMDLINE=\"CONFIG_G=y\"",
		&config));
	ck_assert_str_eq(config.architecture, "arm");
	ck_assert(kconfig_predates(&config, 5, 11));
	ck_assert(!kconfig_predates(&config, 5, 10));
	ck_assert_int_eq(kconfig_state(&config, "A"), KCONFIG_OFF);
	ck_assert_int_eq(kconfig_state(&config, "B"), KCONFIG_ON);
	ck_assert_int_eq(kconfig_state(&config, "C"), KCONFIG_MODULE);
	ck_assert_int_eq(kconfig_state(&config, "D"), KCONFIG_OFF);
	ck_assert_int_eq(kconfig_state(&config, "E"), KCONFIG_ABSENT);
	ck_assert_int_eq(kconfig_state(&config, "F"), KCONFIG_ABSENT);
	ck_assert_int_eq(kconfig_state(&config, "G"), KCONFIG_ABSENT);
	ck_assert_int_eq(kconfig_state(&config, "AR"), KCONFIG_ABSENT);
}

TEST(kconfig_refuses_what_is_no_whole_configuration)
{
	op_auto(kconfig) struct kconfig config = { 0 };

	assert_fails(read_text("", &config), OP_ERROR_DATA, "no line sets");
	assert_fails(read_text("all:\n\tcc x.c\n", &config), OP_ERROR_DATA,
		     "no line sets");
	assert_fails(read_text(ON(SMP) ON(PROFILING), &config), OP_ERROR_DATA,
		     "olddefconfig");
	unit_shell(
		"(echo CONFIG_ARM=y; seq 9999) | gzip | head -c 9000 >cut.gz");
	assert_fails(kconfig_read("cut.gz", &config), OP_ERROR_DATA,
		     "cut short");
	unit_shell("yes CONFIG_ARM=y | head -c %d | gzip -1 >big.gz",
		   KCONFIG_LIMIT + 1);
	assert_fails(kconfig_read("big.gz", &config), OP_ERROR_DATA, "4 MiB");
	assert_fails(kconfig_read(".", &config), OP_ERROR_OS, "directory");
}

TEST(kconfig_lets_the_last_line_count_after_any_noise)
{
	static const char *const pieces[] = {
		"CONFIG_",  "ARM", "NET",  "=",	 "y",		"m",
		"#",	    " ",   "\n",   "\r", " is not set", "\"",
		"# Linux/", "6.",  "\xff", "\t",
	};
	op_auto(kconfig) struct kconfig config = { 0 };
	uint64_t seed = 5;

	for (int round = 0; round < 300; round++) {
		char text[1024], *end = text;

		for (int i = 0; i < 60; i++)
			end = stpcpy(end, pieces[unit_random(&seed) %
						 OP_COUNT_OF(pieces)]);
		stpcpy(end, "\n" ON(ARM) OFF(NET));
		assert_ok(read_text(text, &config));
		ck_assert_str_eq(config.architecture, "arm");
		ck_assert_int_eq(kconfig_state(&config, "NET"), KCONFIG_OFF);
	}
}

#define SOCKETS ON(NET) ON(UNIX)
#define BOARD ON(ARM) ON(PERF_EVENTS) SOCKETS
#define WALKER          \
	ON(ARM64)       \
	ON(BPF_SYSCALL) \
	ON(BPF_EVENTS) ON(BPF_JIT) ON(DEBUG_INFO) ON(DEBUG_INFO_BTF)

static const struct {
	enum feature_id id;
	const char *config, *added;
} cases[] = {
	{ FEATURE_SAMPLING, BOARD, "" },
	{ FEATURE_SAMPLING, ON(X86) ON(NET) "CONFIG_UNIX=m", "" },
	{ FEATURE_SAMPLING, ON(ARM) OFF(PERF_EVENTS) OFF(NET) OFF(SIGNALFD),
	  "CONFIG_PERF_EVENTS=y CONFIG_SIGNALFD=y CONFIG_NET=y CONFIG_UNIX=y" },
	{ FEATURE_SAMPLING, BOARD OFF(MMU), "CONFIG_MMU=y" },
	{ FEATURE_DAEMON, BOARD OFF(SHMEM), "CONFIG_SHMEM=y CONFIG_TMPFS=y" },
	{ FEATURE_DAEMON, BOARD ON(MEMFD_CREATE) OFF(TMPFS), "" },
	/* ARM_PMU comes with PERF_EVENTS, unless it was turned off. */
	{ FEATURE_PMU, ON(ARM64) OFF(PERF_EVENTS), "CONFIG_PERF_EVENTS=y" },
	{ FEATURE_PMU, BOARD OFF(ARM_PMU), "CONFIG_ARM_PMU=y" },
	{ FEATURE_PMU, ON(X86) OFF(X86_UP_APIC), "CONFIG_X86_UP_APIC=y" },
	{ FEATURE_KERNEL_STACKS, ON(X86_64) ON(UNWINDER_GUESS),
	  "CONFIG_UNWINDER_ORC=y" },
	{ FEATURE_VMLINUX, BOARD OFF(DEBUG_KERNEL),
	  "CONFIG_DEBUG_KERNEL=y CONFIG_DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT=y" },
	{ FEATURE_TRACEPOINTS, BOARD OFF(FTRACE),
	  "CONFIG_FTRACE=y CONFIG_ENABLE_DEFAULT_TRACERS=y" },
	/* Here FTRACE brings UPROBE_EVENTS, which selects the rest. */
	{ FEATURE_TRACEPOINTS,
	  BOARD OFF(FTRACE) ON(MMU) ON(ARCH_SUPPORTS_UPROBES),
	  "CONFIG_FTRACE=y" },
	{ FEATURE_UNWINDER,
	  ON(ARM64) ON(BPF_SYSCALL) ON(BPF_EVENTS) ON(BPF_JIT) ON(DEBUG_INFO)
		  ON(DEBUG_INFO_REDUCED),
	  "CONFIG_DEBUG_INFO_REDUCED=n CONFIG_DEBUG_INFO_BTF=y" },
	{ FEATURE_UNWINDER,
	  ON(X86_64) ON(MMU) ON(ARCH_SUPPORTS_UPROBES) OFF(FTRACE)
		  ON(DEBUG_INFO),
	  "CONFIG_BPF_SYSCALL=y CONFIG_FTRACE=y CONFIG_BPF_JIT=y CONFIG_DEBUG_INFO_BTF=y" },
	{ FEATURE_OFF_CPU, "# Linux/arm64 6.1.0 Kernel Configuration\n" WALKER,
	  "CONFIG_MODULES=y CONFIG_KPROBES=y" },
	{ FEATURE_OFF_CPU, "# Linux/arm64 6.15.0 Kernel Configuration\n" WALKER,
	  "" },
	{ FEATURE_CGROUPS, BOARD ON(CGROUPS), "CONFIG_CGROUP_PERF=y" },
};

static void assert_additions(enum feature_id id, const char *text,
			     const char *added)
{
	op_auto(kconfig) struct kconfig config = { 0 };
	struct additions additions = { "" };

	assert_ok(read_text(text, &config));
	feature_additions(&config, id, &additions);
	ck_assert_str_eq(additions.text, added);
}

TEST(features_ask_for_the_fewest_options)
{
	for (size_t i = 0; i < OP_COUNT_OF(cases); i++)
		assert_additions(cases[i].id, cases[i].config, cases[i].added);
}

TEST(old_kernels_take_debug_info_by_its_own_name)
{
	assert_additions(FEATURE_VMLINUX,
			 "# Linux/arm 5.17.0 Kernel Configuration\n" BOARD,
			 "CONFIG_DEBUG_KERNEL=y CONFIG_DEBUG_INFO=y");
}
