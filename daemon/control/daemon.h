/* daemon.h: starting, asking and ending the oprofiled of a session directory.
 */
#ifndef OPCONTROL_DAEMON_H
#define OPCONTROL_DAEMON_H
#include "daemon/control/settings.h"
#include "libop/collect/op_control.h"

/** Returns once it samples, or is ready if @paused. Its refusal is the error.
 */
struct op_error *daemon_launch(const struct settings *settings, bool paused,
			       bool verbose);

/**
 * op_control_ask(), but a daemon that is just starting or exiting is waited
 * for. @name is for OP_CONTROL_SAVE, and otherwise "".
 */
struct op_error *daemon_ask(const char *session_dir,
			    enum op_control_action action, const char *name,
			    struct op_daemon_state *ret);

/**
 * Returns once the daemon has gone, by force if need be, which @notifier hears
 * of. @ret is how it was found; its pid is 0 if there was none.
 */
struct op_error *daemon_end(const char *session_dir,
			    const struct op_notifier *notifier,
			    struct op_daemon_state *ret);

/** Sleep a moment, unless the CLOCK_MONOTONIC time @deadline has passed. */
bool pause_before(int64_t deadline);
#endif
