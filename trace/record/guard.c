#include "trace/record/guard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libutil/op_cli.h"

enum {
	LONGEST_DEATH_MS = 10000
};

/* What kills us by process group, terminal or name should miss the guard. */
static void stand_apart(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "tracefs-guard");
}

/* As its last files close, the kernel may still change what we would restore.
 */
static void outlive(int process)
{
	if (process >= 0)
		poll(&(struct pollfd){ process, POLLIN, 0 }, 1,
		     LONGEST_DEATH_MS);
}

static bool is_dismissed(int socket)
{
	char word;

	send(socket, "", 1, MSG_NOSIGNAL);
	return TEMP_FAILURE_RETRY(recv(socket, &word, 1, 0)) == 1;
}

struct op_error *
trace_guard_post(struct op_error *(*clean_up)(const char *name),
		 const char *name, int lock, struct trace_guard *ret)
{
	int ends[2];
	char ready;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_error_os(errno, "cannot start the guard");
	op_auto(fd) int ours = ends[0];
	op_auto(fd) int theirs = ends[1];
	op_auto(fd) int parent = syscall(SYS_pidfd_open, getpid(), 0);
	pid_t pid = fork();

	if (pid < 0)
		return op_error_os(errno, "cannot start the guard");
	if (!pid) {
		close(ours);
		close(lock);
		stand_apart();
		if (is_dismissed(theirs))
			_exit(EXIT_SUCCESS);
		outlive(parent);
		op_notify_error(&op_cli_stderr, clean_up(name));
		_exit(EXIT_SUCCESS);
	}
	op_drop_fd(&theirs);
	if (TEMP_FAILURE_RETRY(recv(ours, &ready, 1, 0)) != 1)
		return op_error_new(OP_ERROR_OS,
				    "the guard died as it started");
	*ret = (struct trace_guard){ pid, op_take_fd(&ours) };
	return NULL;
}

void trace_guard_dismiss(struct trace_guard *guard)
{
	if (!guard->pid)
		return;
	send(guard->socket, "", 1, MSG_NOSIGNAL);
	close(guard->socket);
	TEMP_FAILURE_RETRY(waitpid(guard->pid, NULL, 0));
	guard->pid = 0;
}
