#include "libop/collect/op_command.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libutil/op_time.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL = 128
};

static _Noreturn void wait_and_run(const char *const *argv, int socket)
{
	char go;

	if (TEMP_FAILURE_RETRY(recv(socket, &go, 1, 0)) != 1)
		_exit(EXIT_SUCCESS);
	execvp(argv[0], (char *const *)argv);
	int cause = errno;

	send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct op_error *op_command_fork(const char *const *argv,
				 struct op_command *ret)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_error_os(errno, "cannot start %s", argv[0]);
	op_auto(fd) int ours = ends[0];
	op_auto(fd) int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return op_error_os(errno, "cannot start %s", argv[0]);
	if (!pid) {
		close(ours);
		wait_and_run(argv, theirs);
	}
	*ret = (struct op_command){ .argv = argv,
				    .pid = pid,
				    .socket = op_take_fd(&ours) };
	return NULL;
}

struct op_error *op_command_release(struct op_command *command)
{
	op_auto(fd) int socket = op_take_fd(&command->socket);
	int cause;

	send(socket, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the other end. */
	ssize_t size =
		TEMP_FAILURE_RETRY(recv(socket, &cause, sizeof(cause), 0));

	if (!size)
		return NULL;
	if (size < 0)
		cause = errno;
	op_command_wait(command, true);
	struct op_error *err =
		op_error_os(cause, "cannot run %s", command->argv[0]);

	if (cause == ENOENT)
		return op_error_hint(err,
				     "check its spelling, or give its path");
	if (cause == EACCES)
		return op_error_hint(
			err,
			"give a program that you may execute, or put its interpreter before it");
	return err;
}

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * OP_SECOND + time.tv_usec * INT64_C(1000);
}

bool op_command_wait(struct op_command *command, bool block)
{
	struct rusage usage;
	int status;

	if (!command->pid)
		return true;
	/* A collector may have a copy of the socket, so closing would not do.
	 */
	if (block && command->socket >= 0) {
		shutdown(command->socket, SHUT_RDWR);
		op_drop_fd(&command->socket);
	}
	if (TEMP_FAILURE_RETRY(wait4(command->pid, &status, block ? 0 : WNOHANG,
				     &usage)) <= 0)
		return false;
	command->pid = 0;
	command->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	command->status = WIFSIGNALED(status) ?
				  STATUS_SIGNAL + WTERMSIG(status) :
				  WEXITSTATUS(status);
	command->user_time = nanoseconds(usage.ru_utime);
	command->system_time = nanoseconds(usage.ru_stime);
	return true;
}
