/* Machines that are not at hand, as their /proc and /sys show them. */
#include <string.h>

#include "daemon/control/pmu_diagnosis.h"
#include "tests/unit/unit.h"

#define TREE "sys/firmware/devicetree/base"
#define CORE(implementer, architecture, part) \
	"CPU implementer\t: " #implementer    \
	"\nCPU architecture: " #architecture  \
	"\nCPU variant\t: 0x0\nCPU part\t: " #part "\n\n"
#define write_property(path, text) \
	unit_write_file(TREE path, text, sizeof(text))
#define assert_mentions(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

static struct kconfig config;

static struct finding diagnose(enum pmu_behaviour behaviour,
			       bool is_armv7_kernel)
{
	struct finding found = { 0 };

	pmu_diagnose(
		&(struct pmu_case){ behaviour, &config, ".", is_armv7_kernel },
		&found);
	return found;
}

static void make_board(const char *cpus)
{
	unit_write_text("proc/cpuinfo", cpus);
	write_property("/compatible", "vendor,board\0vendor,soc");
	/* Neither counts a core's cycles. */
	write_property("/soc/pmu@ff31/compatible",
		       "rockchip,rk3399-pmu\0syscon");
	write_property("/dsu-pmu/compatible", "arm,dsu-pmu");
}

TEST(missing_node_is_named_for_each_kind_of_core)
{
	make_board(CORE(0x41, 8, 0xd03) CORE(0x41, 8, 0xd03)
			   CORE(0x41, 8, 0xd08) CORE(0x51, 8, 0x801));
	struct finding found = diagnose(PMU_ABSENT, false);

	ck_assert_int_eq(found.verdict, VERDICT_NO);
	assert_mentions(found.text, "no pmu node");
	assert_mentions(
		found.cure,
		"= \"arm,cortex-a53-pmu\" and \"arm,cortex-a72-pmu\" and \"arm,armv8-pmuv3\" and the");
	ck_assert_ptr_null(strstr(found.cure, "cortex-a7-pmu"));
	ck_assert_ptr_null(strstr(found.cure, "virtual"));
}

TEST(armv8_core_under_a_32_bit_kernel_needs_an_armv7_string)
{
	make_board(CORE(0x41, 7, 0xd03));
	struct finding found = diagnose(PMU_ABSENT, true);

	assert_mentions(found.cure, "\"arm,cortex-a7-pmu\" as a second");
}

TEST(node_that_is_there_is_named_with_its_fault)
{
	make_board(CORE(0x41, 7, 0xc09));
	write_property("/soc/counters/compatible",
		       "vendor,x\0arm,cortex-a9-pmu");
	write_property("/soc/counters/status", "disabled");
	struct finding found = diagnose(PMU_ABSENT, true);

	assert_mentions(found.text, "disables its node /soc/counters");
	write_property("/soc/counters/status", "okay");
	found = diagnose(PMU_ABSENT, true);
	assert_mentions(found.text, "no driver took");
	found = diagnose(PMU_ONLY_COUNTS, true);
	ck_assert_int_eq(found.verdict, VERDICT_PARTLY);
	assert_mentions(found.text, "never interrupt");
	assert_mentions(
		found.cure,
		"interrupt-affinity in the device tree's node /soc/counters");
	found = diagnose(PMU_STANDS_STILL, true);
	assert_mentions(found.cure, "secure-reg-access");
}

TEST(missing_driver_is_named_before_the_device_tree)
{
	make_board(CORE(0x41, 7, 0xc07));
	unit_write_text(
		"config",
		"CONFIG_ARM=y\nCONFIG_PERF_EVENTS=y\nCONFIG_ARM_PMU=n\n");
	assert_ok(kconfig_read("config", &config));
	struct finding found = diagnose(PMU_ABSENT, true);

	kconfig_clear(&config);
	ck_assert_str_eq(found.cure, "build the kernel with CONFIG_ARM_PMU=y");
}

TEST(only_a_virtual_machine_is_said_to_hide_it)
{
	unit_write_text("proc/cpuinfo", "flags\t\t: fpu avx\n");
	struct finding found = diagnose(PMU_ABSENT, false);

	assert_mentions(found.text, "the kernel found none");
	unit_write_text("proc/cpuinfo", "flags\t\t: fpu hypervisor avx\n");
	found = diagnose(PMU_ABSENT, false);
	assert_mentions(found.text, "virtual machine hides it");
}

TEST(arm_server_with_acpi_is_not_asked_for_a_node)
{
	unit_write_text("proc/cpuinfo", CORE(0x41, 8, 0xd0c));
	write_property("/chosen/bootargs", "quiet");
	unit_write_text("sys/class/dmi/id/product_name",
			"KVM Virtual Machine\n");
	struct finding found = diagnose(PMU_ABSENT, false);

	assert_mentions(found.text, "virtual machine hides it");
}

TEST(refused_user_is_not_told_that_there_is_none)
{
	unit_write_text("sys/bus/event_source/devices/cpu_core/cpus", "0-7\n");
	struct finding found = diagnose(PMU_FORBIDDEN, false);

	ck_assert_int_eq(found.verdict, VERDICT_UNTRIED);
	assert_mentions(found.text, "cpu_core");
}
