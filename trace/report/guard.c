#include "trace/report/guard.h"

#include <setjmp.h>
#include <signal.h>

#include "libutil/op_scope.h"

static _Thread_local sigjmp_buf way_out;
static _Thread_local volatile sig_atomic_t guarding;

static void on_fault(int number)
{
	if (guarding)
		siglongjmp(way_out, 1);
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE };
	static bool caught;
	/* Not blocked in the handler, so no mask needs saving at each call. */
	struct sigaction action = { .sa_handler = on_fault,
				    .sa_flags = SA_NODEFER };

	for (size_t i = 0; !caught && i < OP_COUNT_OF(faults); i++)
		sigaction(faults[i], &action, NULL);
	caught = true;
}

bool trace_guarded(void (*work)(void *context), void *context)
{
	catch_faults();
	if (sigsetjmp(way_out, 0)) {
		guarding = false;
		return false;
	}
	guarding = true;
	work(context);
	guarding = false;
	return true;
}
