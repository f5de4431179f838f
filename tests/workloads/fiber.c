/*
 * fiber MILLISECONDS: a thread works in a coroutine whose stack is one of its
 * own arrays, and then in a signal handler. For x86-64.
 */
#include <pthread.h>
#include <signal.h>

#include "workload.h"

DEFINE_BURNER(in_fiber)
DEFINE_BURNER(in_handler)

static int64_t duration;

/* Its table says that it is a first frame, as that of a coroutine library does.
 */
void run_fiber(void *top, void (*function)(void));
__asm__(".text; .type run_fiber,@function; run_fiber:"
	".cfi_startproc; .cfi_undefined rip;"
	"push %rbx; mov %rsp,%rbx; mov %rdi,%rsp; call *%rsi;"
	"mov %rbx,%rsp; pop %rbx; ret;"
	".cfi_endproc; .size run_fiber,.-run_fiber");

static void fiber(void)
{
	in_fiber(duration / 8);
}

static void handler(int number __attribute__((unused)))
{
	in_handler(duration);
}

static void *start(void *unused)
{
	_Alignas(16) char stack[16 << 10];

	run_fiber(stack + sizeof(stack), fiber);
	raise(SIGUSR1);
	__asm__ volatile("" : : "r"(stack) : "memory");
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	duration = amount(argc, argv) * MILLISECOND;
	signal(SIGUSR1, handler);
	require(!pthread_create(&thread, NULL, start, NULL) &&
			!pthread_join(thread, NULL),
		"thread");
	return 0;
}
