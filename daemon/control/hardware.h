/* hardware.h: what /proc and /sys tell about the CPU and its PMU. */
#ifndef OPCONTROL_HARDWARE_H
#define OPCONTROL_HARDWARE_H
#include <stdbool.h>

/** A text is "" where there is no such thing. */
struct hardware {
	char driver[64]; /* of the cores' PMU */
	bool is_virtual;
	bool has_arm_device_tree;
	bool is_armv8;
	/* What pmu nodes need for these cores: quoted, and joined by " and ".
	 */
	char compatibles[256];
	char node[256]; /* the path of the one that is there */
	bool node_is_disabled;
};

/** Fill in @ret, which is zeroed, from the /proc and /sys under @root. */
void hardware_survey(const char *root, struct hardware *ret);
#endif
