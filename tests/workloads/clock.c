/* clock MILLISECONDS: spends that CPU time reading the clock in the vdso. */
#include "workload.h"

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv) * MILLISECOND;

	while (cpu_time() < total)
		for (long left = between(5000, 15000); left; left--)
			read_clock(CLOCK_MONOTONIC);
	return 0;
}
