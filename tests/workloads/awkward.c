/*
 * awkward MILLISECONDS MODE [LIBRARY]: ways of running that are hard to follow.
 *   relay   work passes from one short thread to the next, beside idle ones
 *   churn   map and unmap code at ever new addresses, then work
 *   brief   load LIBRARY, wait, unlink it, use it, and exit at once
 *   split   load LIBRARY, unlink it, split its text, wait, and use it
 * All but brief say "ready" and wait for the end of input before they work.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include "workload.h"

enum {
	IDLE_THREADS = 300,
	MAPPINGS = 300000
};

DEFINE_BURNER(before_start)
DEFINE_BURNER(after_start)

static int64_t wanted, used;
static bool has_started;

static void await_start(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

static void spawn(void *(*work)(void *))
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, work, NULL) &&
			!pthread_detach(thread),
		"thread");
}

static void *idle(void *nothing)
{
	pause();
	return nothing;
}

static void *carry_baton(void *nothing)
{
	if (__atomic_load_n(&has_started, __ATOMIC_RELAXED))
		used += after_start(20 * MILLISECOND);
	else
		before_start(MILLISECOND);
	if (used >= wanted) {
		print_truth("after_start", used);
		exit(EXIT_SUCCESS);
	}
	spawn(carry_baton);
	return nothing;
}

static void relay(void)
{
	for (int i = 0; i < IDLE_THREADS; i++)
		spawn(idle);
	spawn(carry_baton);
	await_start();
	__atomic_store_n(&has_started, true, __ATOMIC_RELAXED);
	pause();
}

static void churn(void)
{
	size_t page = getpagesize();
	char *area = mmap(NULL, MAPPINGS * page, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	require(area != MAP_FAILED, "mmap");
	await_start();
	for (size_t i = MAPPINGS; i--;) {
		require(!mprotect(area + i * page, page, PROT_EXEC) &&
				!munmap(area + i * page, page),
			"mprotect");
		if (i % 1000 == 0)
			sleep_for(MILLISECOND);
	}
	sleep_for(200 * MILLISECOND);
	print_truth("after_start", after_start(wanted));
}

static void use_library(const char *path, bool split)
{
	void *library = dlopen(path, RTLD_NOW);

	require(library, path);
	char *run = dlsym(library, "run");

	if (!split)
		sleep_for(300 * MILLISECOND);
	require(run && !unlink(path), path);
	if (split) {
		/* Unlike mprotect, this does not tell of the new ranges. */
		require(!madvise(run - (uintptr_t)run % getpagesize(), 1,
				 MADV_DONTDUMP),
			"madvise");
		await_start();
	}
	((void (*)(int64_t))run)(wanted);
}

int main(int argc, char **argv)
{
	wanted = amount(argc, argv) * MILLISECOND;
	if (has_mode(argc, argv, "relay"))
		relay();
	else if (has_mode(argc, argv, "churn"))
		churn();
	else
		use_library(argv[3], has_mode(argc, argv, "split"));
	return 0;
}
