/*
 * kernel_heavy MILLISECONDS [wait]: spend that CPU time in system calls, making
 * random bytes and clearing memory.
 */
#include <fcntl.h>
#include <sys/random.h>

#include "workload.h"

static char buffer[256 * 1024];

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv) * MILLISECOND;
	int zero = open("/dev/zero", O_RDONLY);

	wait_if_asked(argc, argv);
	while (cpu_time() < total) {
		size_t size = between(sizeof(buffer) / 2, sizeof(buffer));

		require(getrandom(buffer, size / 4, 0) > 0, "getrandom");
		for (int i = 0; i < 8; i++)
			require(read(zero, buffer, size) > 0, "/dev/zero");
	}
	print_truth("total", cpu_time());
	return 0;
}
