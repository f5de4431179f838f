/*
 * workload.h: functions that use a stated amount of CPU time, and measure what
 * they really used. A workload prints that truth as "NAME NANOSECONDS" lines.
 * Valid as C and as C++.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/** Define NAME(nanoseconds), which spins that long and returns what it used. */
#define DEFINE_BURNER(name)                                              \
	static __attribute__((noinline, used)) int64_t name(int64_t how) \
	{                                                                \
		return burn(how, __LINE__);                              \
	}

static inline void require(bool ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/** From @low up to @high. Varied lengths cannot fall in step with a timer. */
static inline int64_t between(int64_t low, int64_t high)
{
	static __thread uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return low + (int64_t)((state >> 24) % (uint64_t)(high - low));
}

/* @salt makes each caller's code differ, so that no tool folds them into one.
 */
static inline __attribute__((always_inline)) int64_t burn(int64_t nanoseconds,
							  unsigned salt)
{
	int64_t start = cpu_time(), used;
	unsigned value = 1;

	do {
		for (long left = between(50000, 150000); left; left--) {
			value = value * 1664525 + salt;
			__asm__ volatile("" : "+r"(value));
		}
		used = cpu_time() - start;
	} while (used < nanoseconds);
	return used;
}

static inline void sleep_for(int64_t nanoseconds)
{
	struct timespec length = { (time_t)(nanoseconds / SECOND),
				   (long)(nanoseconds % SECOND) };

	nanosleep(&length, NULL);
}

static inline void print_truth(const char *name, int64_t value)
{
	printf("%s %" PRId64 "\n", name, value);
	fflush(stdout);
}

/** The first argument, which every workload needs: how much work to do. */
static inline int64_t amount(int argc, char **argv)
{
	int64_t value = argc > 1 ? strtoll(argv[1], NULL, 10) : 0;

	if (value <= 0) {
		fprintf(stderr, "usage: %s AMOUNT [wait]\n", argv[0]);
		exit(EXIT_FAILURE);
	}
	return value;
}

static inline bool has_mode(int argc, char **argv, const char *mode)
{
	return argc > 2 && !strcmp(argv[2], mode);
}

/** In the mode "wait", say "ready" and wait for a line or the end of input. */
static inline void wait_if_asked(int argc, char **argv)
{
	if (!has_mode(argc, argv, "wait"))
		return;
	puts("ready");
	fflush(stdout);
	getchar();
}

static inline void wait_for_child(pid_t child)
{
	int status;

	require(child > 0 && waitpid(child, &status, 0) == child && !status,
		"child");
}
#endif
