/*
 * short_waits ROUNDS: sleeps for 10 and for 100 microseconds by turns, in two
 * functions, and prints the time that passed in each.
 */
#include <sys/prctl.h>

#include "workload.h"

#define DEFINE_SLEEPER(name, length)                         \
	static __attribute__((noinline)) int64_t name(void)  \
	{                                                    \
		int64_t start = read_clock(CLOCK_MONOTONIC); \
                                                             \
		sleep_for(length);                           \
		return read_clock(CLOCK_MONOTONIC) - start;  \
	}

DEFINE_SLEEPER(blink, 10 * MICROSECOND)
DEFINE_SLEEPER(doze, 100 * MICROSECOND)

int main(int argc, char **argv)
{
	int64_t in_blink = 0, in_doze = 0;

	prctl(PR_SET_TIMERSLACK, 1);
	for (int64_t left = amount(argc, argv); left; left--) {
		in_blink += blink();
		in_doze += doze();
	}
	print_truth("blink", in_blink);
	print_truth("doze", in_doze);
	return 0;
}
