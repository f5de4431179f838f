/* two_parts FIRST SECOND: two functions use so many milliseconds of CPU time.
 */
#include "workload.h"

DEFINE_BURNER(first)
DEFINE_BURNER(second)

int main(int argc, char **argv)
{
	enum {
		ROUNDS = 10
	};
	int64_t for_first = amount(argc, argv) * MILLISECOND;
	int64_t for_second = amount(argc - 1, argv + 1) * MILLISECOND;
	int64_t in_first = 0, in_second = 0;

	for (int round = 1; round <= ROUNDS; round++) {
		in_first += first(for_first * round / ROUNDS - in_first);
		in_second += second(for_second * round / ROUNDS - in_second);
	}
	print_truth("first", in_first);
	print_truth("second", in_second);
	return 0;
}
