/*
 * churn AMOUNT MODE: one of the many passing processes of a busy server.
 *   exit      end at once
 *   work      say "ready", then work for AMOUNT milliseconds
 *   threads   run AMOUNT threads at once, each under a name of its own
 *   forks     fork AMOUNT times, as fast as it can, 500 at a time
 *   maps      hold AMOUNT executable mappings at once
 * A copy becomes another binary when the digits in churn_000000 and its
 * build-id are overwritten.
 */
#include <pthread.h>
#include <sys/mman.h>

#include "workload.h"

enum {
	THREAD_STACK_SIZE = 128 << 10,
	MOST_CHILDREN = 500
};

DEFINE_BURNER(churn_000000)

static pthread_barrier_t all_running;

static void *wait_for_the_rest(void *unused)
{
	char name[16];

	snprintf(name, sizeof(name), "t%d", gettid());
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&all_running);
	return unused;
}

static void run_threads(int64_t count)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK_SIZE);
	pthread_barrier_init(&all_running, NULL, count + 1);
	while (count--)
		require(!pthread_create(&thread, &small, wait_for_the_rest,
					NULL),
			"thread");
	churn_000000(30 * MILLISECOND);
	pthread_barrier_wait(&all_running);
}

/* Neighbours differ in protection, or the kernel would join them. */
static void hold_maps(int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		require(mmap(NULL, 1, PROT_EXEC | (i % 2 ? PROT_WRITE : 0),
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
			"mmap");
		if (i % 100 == 0)
			sleep_for(MILLISECOND);
	}
	churn_000000(30 * MILLISECOND);
}

static void fork_many(int64_t count)
{
	while (count--) {
		pid_t child = fork();

		require(child >= 0, "fork");
		if (!child)
			_exit(0);
		while (count % MOST_CHILDREN == 0 && wait(NULL) > 0)
			continue;
	}
}

int main(int argc, char **argv)
{
	int64_t how_much = amount(argc, argv);

	if (has_mode(argc, argv, "threads"))
		run_threads(how_much);
	if (has_mode(argc, argv, "forks"))
		fork_many(how_much);
	if (has_mode(argc, argv, "maps"))
		hold_maps(how_much);
	if (has_mode(argc, argv, "work")) {
		puts("ready");
		fflush(stdout);
		churn_000000(how_much * MILLISECOND);
	}
	return 0;
}
