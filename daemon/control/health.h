/* health.h: how a daemon or the service is doing, as --status shows it. */
#ifndef OPCONTROL_HEALTH_H
#define OPCONTROL_HEALTH_H
#include "libop/collect/op_control.h"

/** The lines for the live daemon of @session_dir, each after @indent. */
void health_print(const char *indent, const char *session_dir,
		  const struct op_daemon_state *state);

/**
 * The service's state and health. Unless it was @asked_for, nothing is printed
 * on a machine where it has never run.
 */
struct op_error *health_print_service(const char *session_dir, bool asked_for);
#endif
