/*
 * stub MILLISECONDS: spends that CPU time in the PLT stub of wcslen, by
 * pointing the stub's slot at the stub. Some CPUs hardly ever stop at a lone
 * jump otherwise. For x86-64; link it with -z norelro.
 */
#include <signal.h>
#include <sys/time.h>

#include "workload.h"

static void finish(int number)
{
	(void)number;
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv);
	struct itimerval timer = { .it_value = { total / 1000,
						 total % 1000 * 1000 } };
	char *stub = NULL;
	int32_t distance;

#ifdef __x86_64__
	__asm__("lea wcslen@PLT(%%rip), %0" : "=r"(stub));
#endif
	char *jump = stub ? memmem(stub, 16, "\xff\x25", 2) : NULL;

	require(jump, "stub");
	memcpy(&distance, jump + 2, sizeof(distance));
	memcpy(jump + 6 + distance, &stub, sizeof(stub));
	signal(SIGVTALRM, finish);
	require(!setitimer(ITIMER_VIRTUAL, &timer, NULL), "setitimer");
	((void (*)(void))stub)();
	return EXIT_FAILURE;
}
