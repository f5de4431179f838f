/*
 * family MILLISECONDS [wait]: that CPU time is shared 40/30/20/10 by the main
 * thread, a second thread, a forked child, and a grandchild after an exec.
 */
#include <pthread.h>

#include "workload.h"

DEFINE_BURNER(in_main)
DEFINE_BURNER(in_thread)
DEFINE_BURNER(in_fork)
DEFINE_BURNER(in_exec)

static int64_t tenth;

static void *run_thread(void *unused)
{
	print_truth("in_thread", in_thread(3 * tenth));
	return unused;
}

static void run_child(char **argv)
{
	pid_t grandchild = fork();

	if (!grandchild) {
		execl("/proc/self/exe", argv[0], argv[1], "exec", NULL);
		require(false, "exec");
	}
	print_truth("in_fork", in_fork(2 * tenth));
	wait_for_child(grandchild);
	exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	tenth = amount(argc, argv) * MILLISECOND / 10;
	if (has_mode(argc, argv, "exec")) {
		print_truth("in_exec", in_exec(tenth));
		return 0;
	}
	wait_if_asked(argc, argv);
	pid_t child = fork();

	if (!child)
		run_child(argv);
	require(!pthread_create(&thread, NULL, run_thread, NULL), "thread");
	print_truth("in_main", in_main(4 * tenth));
	pthread_join(thread, NULL);
	wait_for_child(child);
	return 0;
}
