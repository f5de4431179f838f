/* bursts COUNT [wait]: that many bursts of about 1 ms, after long sleeps. */
#include "workload.h"

DEFINE_BURNER(burst)

int main(int argc, char **argv)
{
	int64_t count = amount(argc, argv), used = 0;

	wait_if_asked(argc, argv);
	while (count--) {
		sleep_for(between(10 * MILLISECOND, 40 * MILLISECOND));
		used += burst(between(MILLISECOND / 2, 3 * MILLISECOND / 2));
	}
	print_truth("burst", used);
	return 0;
}
