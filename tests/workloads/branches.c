/*
 * branches.c: every kind of branch, in few instructions, for pt-truth to step
 * through. Arguments: the number of rounds, then any of "signal", "threads",
 * "deep" and "jump"; or "wait", to mark a moment for optrace-mock and stay.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>

#include "workload.h"

#define FUNCTION static __attribute__((noipa))

static volatile long sink;
static jmp_buf way_out;

FUNCTION long twice(long value)
{
	return 2 * value;
}

FUNCTION long square(long value)
{
	return value * value;
}

FUNCTION long collatz(long value)
{
	long steps = 0;

	for (; value > 1; steps++)
		value = value % 2 ? 3 * value + 1 : value / 2;
	return steps;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FUNCTION long descend(long depth)
{
	if (depth)
		sink += descend(depth - 1);
	return depth;
}

FUNCTION int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

FUNCTION void sort_some(void)
{
	int values[] = { 5, 3, 8, 1, 9, 2 };

	qsort(values, 6, sizeof(int), compare);
	sink += values[0];
}

FUNCTION void one_round(void)
{
	static long (*const operations[])(long) = { twice, square, collatz };

	for (long i = 0; i < 9; i++)
		sink += operations[i % 3](i);
	descend(3);
	sort_some();
}

FUNCTION void *rounds(void *count)
{
	for (long left = *(long *)count; left; left--) {
#ifdef __x86_64__
		/* From one of these marks to the next can be repeated. */
		__asm__ volatile("nopl 0x7074(%rax)");
#endif
		one_round();
	}
	return NULL;
}

FUNCTION void on_signal(int signal)
{
	sink += twice(signal);
}

FUNCTION void leap(void)
{
	longjmp(way_out, 1);
}

FUNCTION void leap_and_land(void)
{
	if (!setjmp(way_out))
		leap();
}

FUNCTION void in_two_threads(long count)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, rounds, &count), "thread");
	rounds(&count);
	pthread_join(thread, NULL);
}

static bool wants(char **argv, const char *word)
{
	while (*++argv)
		if (!strcmp(*argv, word))
			return true;
	return false;
}

/* Stepping starts at the first of these, and ends at the second. */
static inline __attribute__((always_inline)) void mark(bool is_stepped)
{
#ifdef __x86_64__
	if (is_stepped)
		__asm__ volatile("int3");
#else
	(void)is_stepped;
#endif
}

static void mark_moment(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	prctl(PR_SET_NAME, "pt-moment");
	getchar();
}

int main(int argc, char **argv)
{
	long count = amount(argc, argv);
	bool is_stepped = getenv("PT_TRUTH") && !wants(argv, "whole");

	signal(SIGUSR1, on_signal);
	if (has_mode(argc, argv, "wait"))
		mark_moment();
	mark(is_stepped);
	if (wants(argv, "signal"))
		raise(SIGUSR1);
	if (wants(argv, "deep"))
		descend(100);
	if (wants(argv, "jump"))
		leap_and_land();
	if (wants(argv, "threads"))
		in_two_threads(count);
	rounds(&count);
	mark(is_stepped);
	return 0;
}
