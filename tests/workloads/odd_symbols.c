/* odd_symbols MILLISECONDS alias|assembly|plt|vdso: works in that kind of code.
 */
#include "workload.h"

DEFINE_BURNER(local_alias)
#define ALIAS __attribute__((alias("local_alias")))
int64_t internal_alias(int64_t) __asm__("__public_name") ALIAS;
int64_t public_name(int64_t)
ALIAS __attribute__((weak));

void bare_loop(long turns);
#ifdef __x86_64__
__asm__(".text\nbare_loop: dec %rdi\njnz bare_loop\nret\nafter_bare_loop: ret");
#else
void bare_loop(long turns)
{
	(void)turns;
	require(false, "no assembly for this machine");
}
#endif

static void call_stubs(long turns)
{
	/* Called so, the compiler cannot put its own code in the call's place.
	 */
	int tiny_function(int) __asm__("toascii");

	while (turns--)
		tiny_function(1);
}

static void call_vdso(long turns)
{
	for (turns /= 10; turns--;)
		read_clock(CLOCK_MONOTONIC_COARSE);
}

int main(int argc, char **argv)
{
	int64_t time = amount(argc, argv) * MILLISECOND;
	int64_t end = cpu_time() + time;
	void (*work)(long) = has_mode(argc, argv, "plt")  ? call_stubs :
			     has_mode(argc, argv, "vdso") ? call_vdso :
							    bare_loop;

	if (has_mode(argc, argv, "alias"))
		local_alias(time);
	while (cpu_time() < end)
		work((long)between(200000, 600000));
	return 0;
}
