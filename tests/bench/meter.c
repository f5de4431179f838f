/*
 * meter FILE COMMAND...: run COMMAND, then write to FILE the wall seconds, the
 * CPU seconds and the largest resident bytes of it and of all its descendants.
 *
 * meter - COMMAND...: run COMMAND so that no ancestor is charged for it.
 * Between a recorder and its workload, this leaves the recorder's own cost,
 * exactly.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../workloads/workload.h"

static bool run(char **command)
{
	pid_t child = fork();
	int status;

	if (!child) {
		execvp(command[0], command);
		require(false, command[0]);
	}
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

/* The kernel discards the usage of children whose parent ignores SIGCHLD. */
static bool run_uncharged(char **command)
{
	bool ok = false;
	int result[2];

	require(!pipe2(result, O_CLOEXEC), "pipe");
	signal(SIGCHLD, SIG_IGN);
	if (!fork()) {
		signal(SIGCHLD, SIG_DFL);
		ok = run(command);
		_exit(write(result[1], &ok, sizeof(ok)) < 0);
	}
	close(result[1]);
	wait(NULL); /* an orphan would be adopted, and charged after all */
	return read(result[0], &ok, sizeof(ok)) > 0 && ok;
}

static double seconds(struct timeval time)
{
	return time.tv_sec + time.tv_usec / 1e6;
}

static bool run_measured(const char *path, char **command)
{
	struct rusage usage;

	/* Helpers that the command leaves behind become ours, and count too. */
	require(!prctl(PR_SET_CHILD_SUBREAPER, 1), "subreaper");
	int64_t start = read_clock(CLOCK_MONOTONIC);
	bool ok = run(command);
	int64_t wall = read_clock(CLOCK_MONOTONIC) - start;

	while (wait(NULL) > 0)
		;
	getrusage(RUSAGE_CHILDREN, &usage);
	FILE *file = fopen(path, "w");

	require(file, path);
	fprintf(file, "%f %f %ld\n", (double)wall / SECOND,
		seconds(usage.ru_utime) + seconds(usage.ru_stime),
		usage.ru_maxrss * 1024);
	return !fclose(file) && ok;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fprintf(stderr, "usage: meter FILE|- COMMAND...\n");
		return EXIT_FAILURE;
	}
	if (!strcmp(argv[1], "-"))
		return !run_uncharged(argv + 2);
	return !run_measured(argv[1], argv + 2);
}
