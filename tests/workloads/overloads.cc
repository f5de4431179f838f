/* overloads MILLISECONDS [wait]: two overloads and a template, 50/30/20. */
#include "workload.h"

namespace mill
{
struct Stone {
	__attribute__((noinline)) int64_t grind(int milliseconds)
	{
		return burn(milliseconds * MILLISECOND, __LINE__);
	}

	__attribute__((noinline)) int64_t grind(double milliseconds)
	{
		return burn((int64_t)milliseconds * MILLISECOND, __LINE__);
	}
};

template <typename T> __attribute__((noinline)) void sieve(T ms)
{
	print_truth("void mill::sieve<int>(int)",
		    burn(ms * MILLISECOND, __LINE__));
}
} // namespace mill

int main(int argc, char **argv)
{
	int tenth = (int)(amount(argc, argv) / 10);
	mill::Stone stone;

	wait_if_asked(argc, argv);
	print_truth("mill::Stone::grind(int)", stone.grind(5 * tenth));
	print_truth("mill::Stone::grind(double)", stone.grind(3.0 * tenth));
	mill::sieve(2 * tenth);
	return 0;
}
