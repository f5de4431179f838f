/*
 * Wakes a child many times, and once keeps the CPU from it for 20 ms. Run it
 * under "chrt -f 1", so that nothing else delays either. It prints the child's
 * pid, the count of wake-ups, and four readings of CLOCK_MONOTONIC: before and
 * after the late wake-up, when the CPU was given up, and when the child had
 * run.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	ROUNDS = 200,
	LATE_ROUND = 120,
	DELAY = 20000000
};

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

static void echo(int from, int to)
{
	char byte;

	prctl(PR_SET_NAME, "sleeper");
	for (int i = 0; i < ROUNDS; i++)
		if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
			_exit(1);
	_exit(0);
}

int main(void)
{
	int there[2], back[2];
	char byte = 0;

	stay_on_this_cpu();
	if (pipe(there) || pipe(back))
		err(1, "pipe");
	pid_t child = fork();

	if (!child)
		echo(there[0], back[1]);
	for (int i = 0; i < ROUNDS; i++) {
		long long before = now();

		if (write(there[1], &byte, 1) != 1)
			err(1, "write");
		long long after = now(), released = after;

		while (i == LATE_ROUND && released < after + DELAY)
			released = now();
		if (read(back[0], &byte, 1) != 1)
			err(1, "read");
		if (i == LATE_ROUND)
			printf("%d %d %lld %lld %lld %lld\n", child, ROUNDS,
			       before, after, released, now());
	}
	return wait(NULL) != child;
}
