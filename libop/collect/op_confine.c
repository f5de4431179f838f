#include "libop/collect/op_confine.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "libop/collect/op_broker.h"

enum {
	LARGEST_ON_HEAP = 8 << 20,
	HEAP_RESERVE = 32 << 20,
	MAX_MEMORY = 1 << 30
};

/*
 * Page faults and TLB misses cost more than the look-ups in our tables, above
 * all in a virtual machine. So the heap keeps what is freed, on huge pages.
 */
void op_tune_heap(void)
{
	uintptr_t page = getpagesize();

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
	mallopt(M_TOP_PAD, HEAP_RESERVE);
	uintptr_t start = (uintptr_t)sbrk(0) & -page;
	void *volatile growth = malloc(LARGEST_ON_HEAP / 2);

	free(growth);
	madvise((void *)start, (uintptr_t)sbrk(0) - start, MADV_HUGEPAGE);
}

struct op_error *op_confine(struct op_inbox *inbox)
{
	int niceness = getpriority(PRIO_PROCESS, 0);

	/* Copies of stacks hold secrets, which no core dump may write out. */
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#ifndef __SANITIZE_ADDRESS__
	/* A crafted unwind table can make libdw ask for gigabytes. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
#endif
	/* The inbox's thread alone keeps this, so that no load can starve it.
	 */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	/* So as to keep no file system busy but the session's. */
	if (chdir("/") < 0 || !op_drop_privilege())
		return op_error_os(errno, "cannot give up privilege");
	OP_TRY(op_inbox_start(inbox));
	setpriority(PRIO_PROCESS, 0, niceness);
	return NULL;
}
