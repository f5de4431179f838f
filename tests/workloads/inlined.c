/*
 * inlined MILLISECONDS: first() and second() share that CPU time 75/25. Each
 * spends a part in mix(), which is inlined into it: first() two thirds, by way
 * of the inlined stir(), and second() all.
 */
#include "workload.h"

#define INLINED static inline __attribute__((always_inline))

/* A macro, so that each use is the code of one line. */
#define SPIN(nanoseconds)                                                 \
	for (int64_t end = cpu_time() + (nanoseconds); cpu_time() < end;) \
		for (long left = 100000; left; left--)                    \
	__asm__ volatile("" : "+r"(left))

INLINED void mix(int64_t nanoseconds)
{
	SPIN(nanoseconds); /* in mix */
}

INLINED void stir(int64_t nanoseconds)
{
	mix(nanoseconds);
}

static __attribute__((noinline)) void first(int64_t quarter)
{ /* start of first */
	stir(2 * quarter);
	SPIN(quarter); /* in first */
}

static __attribute__((noinline)) void second(int64_t quarter)
{
	mix(quarter);
}

int main(int argc, char **argv)
{
	int64_t quarter = amount(argc, argv) * MILLISECOND / 4;

	first(quarter);
	second(quarter);
	return 0;
}
