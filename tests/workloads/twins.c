/* twins MILLISECONDS: linked with plugin.c twice, whose copies share 75/25. */
#include "workload.h"

void run_first(int64_t nanoseconds);
void run_second(int64_t nanoseconds);

int main(int argc, char **argv)
{
	int64_t quarter = amount(argc, argv) * MILLISECOND / 4;

	run_first(3 * quarter);
	run_second(quarter);
	return 0;
}
