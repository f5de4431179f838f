#include "trace/report/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "libutil/op_scope.h"
#include "trace/report/types.h"

enum {
	SIGNAL_STACK_SIZE = 64 << 10,
	/* A stack's format prints 8 callers however few there are. */
	SLACK = 64,
	/* Sizes are whole pages of up to 64 KiB. */
	ROOM = TRACE_LARGEST_PAGE + (64 << 10),
	/* The offset and length of a dynamic field take 16 bits each. */
	OUT_OF_BOUNDS = 4 * TRACE_FIELD_REACH,
};

static sigjmp_buf way_out;
static volatile sig_atomic_t guarding;
static struct sigaction before[NSIG];

static void on_fault(int number)
{
	if (guarding)
		siglongjmp(way_out, 1);
	sigaction(number, &before[number], NULL);
	raise(number);
}

static void catch_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE };
	/* The fault may be that the stack has run out. */
	static char stack[SIGNAL_STACK_SIZE];
	static bool caught;
	/* Not blocked in the handler, so no mask needs saving at each call. */
	struct sigaction action = { .sa_handler = on_fault,
				    .sa_flags = SA_NODEFER | SA_ONSTACK };

	if (caught)
		return;
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) },
		    NULL);
	for (size_t i = 0; i < OP_COUNT_OF(faults); i++)
		sigaction(faults[i], &action, &before[faults[i]]);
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

struct op_error *trace_fence_init(struct trace_fence *fence)
{
	unsigned char *start = mmap(NULL, ROOM + OUT_OF_BOUNDS, PROT_NONE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return op_error_nomem();
	*fence = (struct trace_fence){ start, start + ROOM };
	return mprotect(start, ROOM, PROT_READ | PROT_WRITE) ?
		       op_error_nomem() :
		       NULL;
}

void trace_fence_clear(struct trace_fence *fence)
{
	if (fence->start)
		munmap(op_take(&fence->start), ROOM + OUT_OF_BOUNDS);
}

void *trace_fence_hold(struct trace_fence *fence, const void *data, size_t size)
{
	size_t padded = (size + SLACK + 7) & ~(size_t)7;
	unsigned char *copy = fence->end - padded;

	memset(copy + size, 0, padded - size);
	return memcpy(copy, data, size);
}
