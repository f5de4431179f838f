/*
 * ping_pong ROUNDS: two processes on one CPU pass a byte to and fro through
 * pipes. It prints the time that passed, and the CPU time of both.
 */
#include <sched.h>

#include "workload.h"

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "affinity");
}

static __attribute__((noinline)) void play(int in, int out, int64_t rounds)
{
	char ball;

	while (rounds--)
		require(read(in, &ball, 1) == 1 && write(out, &ball, 1) == 1,
			"pipe");
}

int main(int argc, char **argv)
{
	int64_t rounds = amount(argc, argv);
	int there[2], back[2];

	stay_on_this_cpu();
	require(!pipe(there) && !pipe(back) && write(there[1], "", 1) == 1,
		"pipe");
	pid_t child = fork();
	int64_t start = read_clock(CLOCK_MONOTONIC), used = cpu_time();

	if (!child) {
		play(there[0], back[1], rounds);
		print_truth("child", cpu_time() - used);
		return 0;
	}
	play(back[0], there[1], rounds);
	used = cpu_time() - used;
	int64_t passed = read_clock(CLOCK_MONOTONIC) - start;

	wait_for_child(child);
	print_truth("parent", used);
	print_truth("passed", passed);
	return 0;
}
