/*
 * tangle MILLISECONDS: ping() and pong() call each other, and at the bottom
 * call Knot<int>::pull(). It shares the work with fray(), inlined in pong().
 */
#include <cstdlib>
#include <ctime>

#define SPIN                                       \
	for (long left = 200000; left > 0; left--) \
	__asm__ volatile("" : "+r"(left))

template <class T> struct Knot {
	static __attribute__((noipa)) void pull(T)
	{
		SPIN; /* in pull */
	}
};

static inline __attribute__((always_inline)) void fray()
{
	SPIN; /* in fray */
}

extern "C" void pong(int depth);

// NOLINTNEXTLINE(misc-no-recursion): that is what it is for
extern "C" __attribute__((noipa)) void ping(int depth)
{
	if (depth)
		pong(depth - 1);
	else
		Knot<int>::pull(0);
	__asm__ volatile("");
}

// NOLINTNEXTLINE(misc-no-recursion)
extern "C" __attribute__((noipa)) void pong(int depth)
{
	ping(depth);
	if (!depth)
		fray(); /* calls fray */
	__asm__ volatile("");
}

int main(int, char **argv)
{
	while (clock() < strtol(argv[1], nullptr, 10) * (CLOCKS_PER_SEC / 1000))
		for (int i = 0; i < 20; i++)
			ping(5);
}
