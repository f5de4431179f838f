/*
 * storm MILLISECONDS wait [PROGRAM]: when told to, work that long. With
 * PROGRAM, fill the rings with mappings instead, and become it.
 */
#include <sched.h>
#include <sys/mman.h>

#include "workload.h"

DEFINE_BURNER(after_storm)

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "affinity");
}

int main(int argc, char **argv)
{
	int64_t time = amount(argc, argv) * MILLISECOND;

	wait_if_asked(argc, argv);
	if (argc < 4) {
		after_storm(time);
		return 0;
	}
	stay_on_this_cpu();
	for (int i = 0; i < 100000; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0),
		       1);
	execl(argv[3], argv[3], argv[1], argv[2], NULL);
	require(false, "exec");
}
