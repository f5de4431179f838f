/* callers: the ways in which compiled C gets from main() to a leaf. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>
#include <wchar.h>

#include "scenes.h"

enum {
	SHORT = 300,
	LONG = 300000,
	OWN_STACK_SIZE = 1 << 16
};

INNER int compare(const void *a, const void *b)
{
	spin(SHORT / 10);
	return *(const int *)a - *(const int *)b;
}

FRAME void sorting(void)
{
	int numbers[200];

	for (int i = 0; i < 200; i++)
		numbers[i] = i * 7919 % 211;
	qsort(numbers, 200, sizeof(*numbers), compare);
}

INNER void call_stub(void)
{
	static const wchar_t *volatile empty = L"";

	REPEAT(1000) USE(wcslen(empty));
}

FRAME void stubs(void)
{
	REPEAT(10) call_stub();
}

INNER void ask_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void vdso(void)
{
	REPEAT(2000) ask_time();
}

INNER void ask_kernel(void)
{
	USE(getppid());
}

FRAME void system_calls(void)
{
	REPEAT(1000) ask_kernel();
}

INNER long tiny(long value)
{
	USE(value);
	return value * value / 7;
}

/* Its values outlive calls, so it is mostly pushes and pops. */
INNER long saver(long a, long b, long c, long d, long e)
{
	return ((tiny(a) * a + b) * c + d) * e;
}

INNER long left_caller(long value)
{
	return tiny(value) + saver(value, value + 1, value * 3, ~value, -value);
}

INNER long right_caller(long value)
{
	return tiny(value) ^ 5;
}

FRAME void from_left(void)
{
	REPEAT(10000) USE(left_caller(left & 15));
}

FRAME void from_right(void)
{
	REPEAT(10000) USE(right_caller(left));
}

static jmp_buf way_out;

INNER __attribute__((noreturn)) void never_returns(void)
{
	spin(LONG);
	longjmp(way_out, 1);
}

INNER void ends_with_call(void)
{
	never_returns();
}

FRAME void last_call(void)
{
	if (!setjmp(way_out))
		ends_with_call();
}

static volatile sig_atomic_t was_handled;

INNER void handler(int number)
{
	spin(LONG + number);
	was_handled = true;
}

INNER void send_signal(int flags)
{
	const struct sigaction action = { .sa_handler = handler,
					  .sa_flags = flags };

	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
}

FRAME void signals(void)
{
	send_signal(0);
	send_signal(SA_SIGINFO); /* which has another kind of frame on i386 */
}

FRAME void signal_stack(void)
{
	static char stack[OWN_STACK_SIZE];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) },
		    NULL);
	send_signal(SA_ONSTACK);
}

/* The signal comes at any instruction, rather than after a call. */
INNER void await_signal(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50 },
		  NULL);
	while (!was_handled)
		USE(tiny(3));
}

FRAME void interruption(void)
{
	was_handled = false;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler }, NULL);
	await_signal();
}

// NOLINTNEXTLINE(misc-no-recursion): that is what it is for
INNER void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin(LONG);
	USE(depth);
}

FRAME void recursion(void)
{
	recurse(500);
}

INNER void takes_60_kb(void)
{
	char locals[60000];

	USE(locals);
	spin(LONG);
}

FRAME void large_frame(void)
{
	takes_60_kb();
}

INNER void takes_70_kb(void)
{
	char locals[70000];

	USE(locals);
	spin(LONG);
}

FRAME void huge_frame(void)
{
	takes_70_kb();
}

/* With both, gcc finds the caller through an expression. */
INNER void aligns_and_allocates(int size)
{
	_Alignas(64) char locals[64];

	USE(locals);
	USE(alloca(size));
	spin(2);
}

INNER void aligns(int size)
{
	_Alignas(256) char locals[64];

	USE(locals);
	aligns_and_allocates(size);
}

INNER void allocates(int size)
{
	USE(alloca(size));
	aligns(size);
}

FRAME void realignment(void)
{
	REPEAT(is_witness ? 1 : 2000) allocates(left);
}

FRAME void *thread_main(void *unused)
{
	spin(20 * LONG);
	return unused;
}

FRAME void threads(void)
{
	pthread_t pair[2];

	for (int i = 0; i < 2; i++) {
		require(!pthread_create(&pair[i], NULL, thread_main, NULL),
			"thread");
		if (is_witness)
			sleep_for(50 * MILLISECOND); /* one witness at a time */
	}
	for (int i = 0; i < 2; i++)
		pthread_join(pair[i], NULL);
}

static ucontext_t scheduler, coroutine;

FRAME void coroutine_main(void)
{
	REPEAT(100)
	{
		spin(SHORT);
		swapcontext(&coroutine, &scheduler);
	}
}

FRAME void coroutines(void)
{
	static char stack[OWN_STACK_SIZE];

	getcontext(&coroutine);
	coroutine.uc_stack =
		(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, coroutine_main, 0);
	REPEAT(101) swapcontext(&scheduler, &coroutine);
}

const struct scene scenes[] = {
	SCENE(sorting),
	SCENE(stubs),
	SCENE(vdso),
	SCENE(system_calls),
	SCENE(from_left),
	SCENE(from_right),
	SCENE(last_call),
	SCENE(signals),
	SCENE(signal_stack),
	SCENE(interruption),
	SCENE(recursion),
	SCENE(large_frame),
	SCENE(huge_frame),
	SCENE(realignment),
	SCENE(threads),
	SCENE(coroutines),
	{},
};
