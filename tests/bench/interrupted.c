/*
 * interrupted MILLISECONDS: watch the clock under 40 frames of 200 bytes, and
 * print the nanoseconds that interrupts took. Unlike a real program's running
 * time, that hardly varies.
 */
#include "../workloads/workload.h"

static __attribute__((noinline)) void watch(int64_t duration)
{
	int64_t used = cpu_time(), start = read_clock(CLOCK_MONOTONIC);
	int64_t last = start, undisturbed = 0;

	while (last - start < duration) {
		int64_t now = read_clock(CLOCK_MONOTONIC);

		if (now - last < MICROSECOND)
			undisturbed += now - last;
		last = now;
	}
	print_truth("interrupted", cpu_time() - used - undisturbed);
}

#define DEFINE_LEVEL(name, callee)                                   \
	static __attribute__((noinline)) void name(int64_t duration) \
	{                                                            \
		char room[176];                                      \
                                                                     \
		__asm__ volatile("" : : "r"(room) : "memory");       \
		callee(duration);                                    \
		__asm__ volatile("" : : "r"(room) : "memory");       \
	}
#define DEFINE_FIVE(name, callee)      \
	DEFINE_LEVEL(name##1, callee)  \
	DEFINE_LEVEL(name##2, name##1) \
	DEFINE_LEVEL(name##3, name##2) \
	DEFINE_LEVEL(name##4, name##3) \
	DEFINE_LEVEL(name, name##4)

DEFINE_FIVE(a, watch)
DEFINE_FIVE(b, a)
DEFINE_FIVE(c, b)
DEFINE_FIVE(d, c)
DEFINE_FIVE(e, d)
DEFINE_FIVE(f, e)
DEFINE_FIVE(g, f)
DEFINE_FIVE(h, g)

int main(int argc, char **argv)
{
	h(amount(argc, argv) * MILLISECOND);
	return 0;
}
