/*
 * bare_timer NANOSECONDS COMMAND...: run COMMAND under a sampling timer that
 * has nowhere to write. Its interrupts are the floor under every profiler's
 * cost.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "../workloads/workload.h"

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = amount(argc, argv),
					.inherit = 1 };

	require(argc > 2 &&
			syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0,
		"timer");
	execvp(argv[2], argv + 2);
	require(false, argv[2]);
}
