/*
 * short_processes COUNT [wait]: run that many programs of 1 ms, one at a time.
 * The truth "total" is the CPU time of all of them and of their parent.
 */
#include <spawn.h>
#include <sys/resource.h>

#include "workload.h"

DEFINE_BURNER(short_lived)

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

int main(int argc, char **argv)
{
	char *child_argv[] = { argv[0], "1", "child", NULL };
	int64_t count = amount(argc, argv);
	struct rusage children;

	if (has_mode(argc, argv, "child")) {
		short_lived(MILLISECOND - cpu_time());
		return 0;
	}
	wait_if_asked(argc, argv);
	while (count--) {
		pid_t child;

		require(!posix_spawn(&child, "/proc/self/exe", NULL, NULL,
				     child_argv, environ),
			"spawn");
		wait_for_child(child);
	}
	getrusage(RUSAGE_CHILDREN, &children);
	print_truth("total", nanoseconds(children.ru_utime) +
				     nanoseconds(children.ru_stime) +
				     cpu_time());
	return 0;
}
