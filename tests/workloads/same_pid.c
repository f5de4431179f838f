/*
 * same_pid MILLISECONDS PROGRAM: PROGRAM runs that long, and then a child that
 * has the same pid and does no exec. Run it as root in a pid namespace.
 */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "workload.h"

DEFINE_BURNER(in_successor)

static pid_t fork_as(pid_t pid)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&pid,
					.set_tid_size = 1 };

	return (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
}

int main(int argc, char **argv)
{
	int64_t time = amount(argc, argv) * MILLISECOND;
	pid_t child = fork();

	if (!child) {
		execl(argv[2], argv[2], argv[1], NULL);
		require(false, "exec");
	}
	wait_for_child(child);
	child = fork_as(child);
	if (child)
		wait_for_child(child);
	else
		in_successor(time);
	return 0;
}
