/* check.h: opcontrol --check. Both print, and fail if sampling cannot work. */
#ifndef OPCONTROL_CHECK_H
#define OPCONTROL_CHECK_H
#include "daemon/control/settings.h"

/** Try each feature here, as the caller. Nothing is left behind. */
struct op_error *check_machine(const struct settings *settings);
/** Judge the kernel that the configuration at @path would build. */
struct op_error *check_kernel_config(const char *path);
#endif
