/*
 * spike MILLISECONDS: three phases under three thread names, of which the
 * middle lasts that long. Each is printed as "NAME BEGIN END NANOSECONDS":
 * whole seconds since the epoch that hold it and no other, and the CPU time it
 * used.
 */
#include <sys/prctl.h>

#include "workload.h"

DEFINE_BURNER(before)
DEFINE_BURNER(spike)
DEFINE_BURNER(after)

/* Samples reach the wall clock by way of another, so keep clear of the edges.
 */
#define MARGIN (20 * MILLISECOND)

static int64_t next_second(void)
{
	int64_t now = read_clock(CLOCK_REALTIME);
	int64_t second = (now + MARGIN) / SECOND + 1;

	sleep_for(second * SECOND + MARGIN - now);
	return second;
}

static int64_t run_phase(const char *name, int64_t (*burner)(int64_t),
			 int64_t length, int64_t begin, bool is_last)
{
	int64_t stop = read_clock(CLOCK_REALTIME) + length, used = 0;

	require(!prctl(PR_SET_NAME, name), "prctl");
	do
		used += burner(20 * MILLISECOND);
	while (read_clock(CLOCK_REALTIME) < stop);
	int64_t end = is_last ? read_clock(CLOCK_REALTIME) / SECOND + 2 :
				next_second();

	printf("%s %" PRId64 " %" PRId64 " %" PRId64 "\n", name, begin, end,
	       used);
	return end;
}

int main(int argc, char **argv)
{
	int64_t length = amount(argc, argv) * MILLISECOND;
	int64_t second = read_clock(CLOCK_REALTIME) / SECOND;

	second = run_phase("before", before, 100 * MILLISECOND, second, false);
	second = run_phase("spike", spike, length, second, false);
	run_phase("after", after, 100 * MILLISECOND, second, true);
	return 0;
}
