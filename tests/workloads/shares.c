/* shares MILLISECONDS [wait]: three functions share that CPU time 70/20/10. */
#include "workload.h"

DEFINE_BURNER(seventy)
DEFINE_BURNER(twenty)
DEFINE_BURNER(ten)

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv) * MILLISECOND;
	int64_t in_seventy = 0, in_twenty = 0, in_ten = 0;

	wait_if_asked(argc, argv);
	/* Each round aims at a running total, so overshoots do not add up. */
	for (int64_t goal = 0; goal < total;) {
		goal += between(10 * MILLISECOND, 30 * MILLISECOND);
		if (goal > total)
			goal = total;
		in_seventy += seventy(goal / 10 * 7 - in_seventy);
		in_twenty += twenty(goal / 10 * 2 - in_twenty);
		in_ten += ten(goal / 10 - in_ten);
	}
	print_truth("seventy", in_seventy);
	print_truth("twenty", in_twenty);
	print_truth("ten", in_ten);
	return 0;
}
