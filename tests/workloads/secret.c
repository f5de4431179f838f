/* secret MILLISECONDS: reads a line, and works with copies of it on its stack.
 */
#include "workload.h"

DEFINE_BURNER(keep_secret)

int main(int argc, char **argv)
{
	char copies[64][64] = {};

	require(fgets(copies[0], sizeof(copies[0]), stdin), "the secret");
	for (int i = 1; i < 64; i++)
		memcpy(copies[i], copies[0], sizeof(copies[0]));
	__asm__ volatile("" : : "r"(copies) : "memory");
	print_truth("keep_secret",
		    keep_secret(amount(argc, argv) * MILLISECOND));
	return 0;
}
