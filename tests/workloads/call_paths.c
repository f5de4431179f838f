/*
 * call_paths MILLISECONDS: leaf() takes all that CPU time. Half of it comes by
 * left(), 30% by right() through the inlined relay(), and 20% by recurse(),
 * which calls itself five times.
 */
#include "workload.h"

#define CALLER static __attribute__((noinline)) int64_t

DEFINE_BURNER(leaf)

CALLER left(int64_t nanoseconds)
{
	return leaf(nanoseconds) + 1;
}

static inline __attribute__((always_inline)) int64_t relay(int64_t nanoseconds)
{
	return leaf(nanoseconds) + 2;
}

CALLER right(int64_t nanoseconds)
{
	return relay(nanoseconds) + 3;
}

// NOLINTNEXTLINE(misc-no-recursion): that is what it is for
CALLER recurse(int64_t nanoseconds, int depth)
{
	return (depth ? recurse(nanoseconds, depth - 1) : leaf(nanoseconds)) +
	       4;
}

int main(int argc, char **argv)
{
	int64_t tenth = amount(argc, argv) * MILLISECOND / 10;

	print_truth("left", left(5 * tenth));
	print_truth("right", right(3 * tenth));
	print_truth("recurse", recurse(2 * tenth, 5));
	return 0;
}
