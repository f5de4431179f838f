/*
 * op_command.h: a command to record. It is forked before the recorder changes
 * anything about itself, so it gets the caller's signal mask, limits and
 * descriptors, and it waits to run until everything is ready.
 */
#ifndef OP_COMMAND_H
#define OP_COMMAND_H
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "libutil/op_error.h"

struct op_command {
	const char *const *argv;
	pid_t pid; /* 0 if there is none, or once it has been waited for */
	int socket; /* -1 once it has been let go */
	int status; /* as a shell would give it */
	int signal; /* that ended it, or 0 */
	int64_t user_time, system_time;
};

struct op_error *op_command_fork(const char *const *argv,
				 struct op_command *ret);
/** Let it run. If it cannot, this fails, and status is 126 or 127. */
struct op_error *op_command_release(struct op_command *command);
/** Whether it has ended; with @block, it has. One not yet let go never runs. */
bool op_command_wait(struct op_command *command, bool block);
#endif
