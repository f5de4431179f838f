/*
 * waits MILLISECONDS [wait]: the main thread spends that time 60/30/10 asleep,
 * on a lock and computing. It prints how long each took, less any time that it
 * waited for a CPU, and that time too.
 */
#include <pthread.h>
#include <semaphore.h>

#include "workload.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;
static int64_t tenth;

DEFINE_BURNER(compute)

static __attribute__((noinline)) void take_a_nap(void)
{
	sleep_for(6 * tenth);
}

static __attribute__((noinline)) void take_the_lock(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void *hold_the_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	sem_post(&is_held);
	sleep_for(3 * tenth);
	pthread_mutex_unlock(&lock);
	return unused;
}

/* By the scheduler's own books. */
static int64_t time_runnable(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128] = "";

	if (file && !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	return strtoll(line + strcspn(line, " "), NULL, 10);
}

static int64_t time_not_runnable(void)
{
	int64_t time, runnable;

	do {
		runnable = time_runnable();
		time = read_clock(CLOCK_MONOTONIC);
	} while (runnable != time_runnable());
	return time - runnable;
}

int main(int argc, char **argv)
{
	pthread_t holder;

	tenth = amount(argc, argv) * MILLISECOND / 10;
	sem_init(&is_held, 0, 0);
	wait_if_asked(argc, argv);
	int64_t runnable = time_runnable(), start = time_not_runnable();

	take_a_nap();
	print_truth("take_a_nap", time_not_runnable() - start);
	pthread_create(&holder, NULL, hold_the_lock, NULL);
	sem_wait(&is_held);
	start = time_not_runnable();
	take_the_lock();
	print_truth("take_the_lock", time_not_runnable() - start);
	start = time_not_runnable();
	compute(tenth);
	print_truth("compute", time_not_runnable() - start);
	print_truth("runnable", time_runnable() - runnable);
	return pthread_join(holder, NULL);
}
