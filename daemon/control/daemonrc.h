/*
 * daemonrc.h: settings as KEY=value lines. In a value, \xHH stands for a byte
 * that would be misread.
 */
#ifndef OPCONTROL_DAEMONRC_H
#define OPCONTROL_DAEMONRC_H
#include "daemon/control/settings.h"

enum {
	DAEMONRC_LIMIT = 1 << 20 /* bytes */
};

/** Apply the lines of @file, which is cut up. Unknown keys are ignored. */
struct op_error *daemonrc_parse(struct op_buffer *file,
				struct settings *settings);
/** The whole file, or NULL without memory. The caller frees it. */
char *daemonrc_format(const struct settings *settings);
#endif
