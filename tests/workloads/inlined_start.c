/* The first instruction of caller() is inlined code that makes no call. */
static volatile unsigned sink;

__attribute__((noinline)) static void leaf(void)
{
	for (unsigned i = 0; i < 50000000; i++)
		sink++;
}

__attribute__((always_inline)) static inline void prelude(void)
{
	sink = 1;
}

__attribute__((always_inline)) static inline void relay(void)
{
	leaf();
	sink = 2;
}

void caller(void);

__attribute__((noinline)) void caller(void)
{
	prelude();
	relay();
}

int main(void)
{
	caller();
	return 0;
}
