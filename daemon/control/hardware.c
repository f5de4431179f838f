#include "daemon/control/hardware.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"

#define DEVICE_TREE "/sys/firmware/devicetree/base"
#define ANY_ARMV8 "arm,armv8-pmuv3"

enum {
	ARM_LIMITED = 0x41,
	FIRST_ARMV8_PART = 0xd00,
};

/* Other ARMv8 cores work with ANY_ARMV8, which every such kernel knows. */
static const struct {
	unsigned int part;
	const char *compatible;
} arm_cores[] = {
	{ 0xb02, "arm,arm11mpcore-pmu" }, { 0xb36, "arm,arm1136-pmu" },
	{ 0xb76, "arm,arm1176-pmu" },	  { 0xc05, "arm,cortex-a5-pmu" },
	{ 0xc07, "arm,cortex-a7-pmu" },	  { 0xc08, "arm,cortex-a8-pmu" },
	{ 0xc09, "arm,cortex-a9-pmu" },	  { 0xc0d, "arm,cortex-a12-pmu" },
	{ 0xc0e, "arm,cortex-a17-pmu" },  { 0xc0f, "arm,cortex-a15-pmu" },
	{ 0xd03, "arm,cortex-a53-pmu" },  { 0xd04, "arm,cortex-a35-pmu" },
	{ 0xd05, "arm,cortex-a55-pmu" },  { 0xd07, "arm,cortex-a57-pmu" },
	{ 0xd08, "arm,cortex-a72-pmu" },  { 0xd09, "arm,cortex-a73-pmu" },
	{ 0xd0a, "arm,cortex-a75-pmu" },  { 0xd0b, "arm,cortex-a76-pmu" },
	{ 0xd0c, "arm,neoverse-n1-pmu" }, { 0xd0d, "arm,cortex-a77-pmu" },
	{ 0xd41, "arm,cortex-a78-pmu" },
};

/* "*-pmu" would also take power management units and interconnects. */
static const char core_pmus[] =
	"@(" ANY_ARMV8
	"|@(arm,@(cortex|neoverse|arm11|c1)*|qcom,@(krait|scorpion*)|"
	"apple,*|nvidia,@(carmel|denver)|cavium,thunder|brcm,vulcan)-pmu)";

static inline void op_drop_glob(glob_t *found)
{
	globfree(found);
}

static void find(const char *root, const char *pattern, glob_t *ret)
{
	char full[PATH_MAX];

	snprintf(full, sizeof(full), "%s%s", root, pattern);
	glob(full, GLOB_BRACE, NULL, ret);
}

/* Whether one of the NUL-separated texts in @dir's @file fits @pattern. */
static bool file_matches(const char *dir, const char *file, const char *pattern)
{
	op_auto(free) char *path = op_format("%s%s", dir, file);
	op_auto(vector) struct op_buffer texts = { 0 };

	if (!path || op_failed(op_read_file(AT_FDCWD, path, 1 << 16, &texts)))
		return false;
	for (size_t at = 0; at < texts.count;) {
		const char *text = (char *)texts.items + at;

		if (!fnmatch(pattern, text, FNM_EXTMATCH))
			return true;
		at += strlen(text) + 1;
	}
	return false;
}

/* x86 calls it "cpu". Those for one kind of core list their "cpus". */
static void find_driver(const char *root, struct hardware *ret)
{
	op_auto(glob) glob_t found = { 0 };

	find(root, "/sys/bus/event_source/devices/{cpu/type,*/cpus}", &found);
	if (!found.gl_pathc)
		return;
	*strrchr(found.gl_pathv[0], '/') = '\0';
	snprintf(ret->driver, sizeof(ret->driver), "%s",
		 basename(found.gl_pathv[0]));
}

static void find_node(const char *root, struct hardware *ret)
{
	op_auto(glob) glob_t found = { 0 };

	find(root, DEVICE_TREE "/{*,*/*,*/*/*}/compatible", &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *node = found.gl_pathv[i];

		*strrchr(node, '/') = '\0';
		if (!file_matches(node, "/compatible", core_pmus))
			continue;
		snprintf(ret->node, sizeof(ret->node), "%s",
			 node + strlen(root) + strlen(DEVICE_TREE));
		ret->node_is_disabled = file_matches(node, "/status", "!(ok*)");
		if (!ret->node_is_disabled)
			return;
	}
}

struct core {
	unsigned long implementer, architecture, part;
};

static void note_core(struct core core, struct hardware *ret)
{
	bool by_arm = core.implementer == ARM_LIMITED;
	/* A 32-bit kernel says 7 for them all. */
	bool is_armv8 = core.architecture >= 8 ||
			(by_arm && core.part >= FIRST_ARMV8_PART);
	const char *compatible = is_armv8 ? ANY_ARMV8 : NULL;
	size_t used = strlen(ret->compatibles);

	for (size_t i = 0; by_arm && i < OP_COUNT_OF(arm_cores); i++)
		if (arm_cores[i].part == core.part)
			compatible = arm_cores[i].compatible;
	ret->is_armv8 |= is_armv8;
	if (compatible && !strstr(ret->compatibles, compatible))
		snprintf(ret->compatibles + used,
			 sizeof(ret->compatibles) - used, "%s\"%s\"",
			 used ? " and " : "", compatible);
}

/* Returns whether the CPU is an ARM. */
static bool read_cpus(const char *root, struct hardware *ret)
{
	op_auto(free) char *path = op_format("%s/proc/cpuinfo", root);
	op_auto(file) FILE *file = path ? fopen(path, "re") : NULL;
	op_auto(free) char *line = NULL;
	struct core core = { 0 };
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		const char *colon = strchr(line, ':');
		unsigned long value = colon ? strtoul(colon + 1, NULL, 0) : 0;

		if (op_starts_with(line, "flags")) {
			ret->is_virtual = strstr(line, " hypervisor");
			break;
		}
		if (op_starts_with(line, "CPU implementer"))
			core.implementer = value;
		if (op_starts_with(line, "CPU architecture"))
			core.architecture = value;
		if (op_starts_with(line, "CPU part")) {
			core.part = value;
			note_core(core, ret);
		}
	}
	return core.implementer;
}

void hardware_survey(const char *root, struct hardware *ret)
{
	bool is_arm = read_cpus(root, ret);

	find_driver(root, ret);
	ret->is_virtual |= file_matches(root, DEVICE_TREE "/compatible",
					"@(linux,dummy-virt|xen,xenvm*)") ||
			   file_matches(root, "/sys/class/dmi/id/product_name",
					"*@(Virtual|Compute Engine)*");
	/* With ACPI the tree is a stub, which names no machine. */
	ret->has_arm_device_tree =
		is_arm && file_matches(root, DEVICE_TREE "/compatible", "?*");
	if (ret->has_arm_device_tree)
		find_node(root, ret);
}
