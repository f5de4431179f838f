/*
 * pool THREADS: they all wait at a barrier and leave it together. The main
 * thread then sleeps in query(), and prints the time that passed there.
 */
#include <pthread.h>

#include "workload.h"

static pthread_barrier_t barrier;

static void *idle(void *unused)
{
	pthread_barrier_wait(&barrier);
	pause();
	return unused;
}

static __attribute__((noinline)) int64_t query(void)
{
	int64_t start = read_clock(CLOCK_MONOTONIC);

	sleep_for(30 * MILLISECOND);
	return read_clock(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
	int64_t threads = amount(argc, argv);
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, threads + 1);
	while (threads--)
		require(!pthread_create(&thread, NULL, idle, NULL), "thread");
	sleep_for(200 * MILLISECOND);
	pthread_barrier_wait(&barrier);
	print_truth("query", query());
	return 0;
}
