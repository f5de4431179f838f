/*
 * closes COUNT [wait|bursts]: system calls that a trace can be checked by. It
 * closes the descriptors FIRST, FIRST + 1 and so on, none of which is open, and
 * prints CLOCK_MONOTONIC before and after. With "bursts", it spins in burst()
 * after each even one and sleeps after each odd one.
 */
#include "workload.h"

enum {
	FIRST = 100000000
};

DEFINE_BURNER(burst)

int main(int argc, char **argv)
{
	int64_t count = amount(argc, argv);
	bool bursts = has_mode(argc, argv, "bursts");

	wait_if_asked(argc, argv);
	print_truth("pid", getpid());
	print_truth("begin", read_clock(CLOCK_MONOTONIC));
	for (int i = 0; i < count; i++) {
		close(FIRST + i);
		if (bursts && i % 2)
			sleep_for(between(2 * MILLISECOND, 4 * MILLISECOND));
		else if (bursts)
			burst(2 * MILLISECOND);
	}
	print_truth("end", read_clock(CLOCK_MONOTONIC));
	return 0;
}
