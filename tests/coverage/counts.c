/*
 * scripts/coverage links this into each program, to save the counts that gcov
 * would lose: those of another user, of _exit(), and of a confined collector.
 * The collector stays confined. It leaves its counters, which are all in .bss,
 * in shared memory, and the next of its relatives to end writes them out.
 */
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/collect/op_landlock.h"
#include "libop/collect/op_seccomp.h"

#ifndef COUNTS_DIR
#define COUNTS_DIR "counts"
#endif

extern char __bss_start[], _end[];
void __gcov_dump(void);
__typeof__(getenv) __real_getenv, __wrap_getenv;
__typeof__(op_seccomp_enter) __real_op_seccomp_enter, __wrap_op_seccomp_enter;
__typeof__(op_keep_beneath) __real_op_keep_beneath, __wrap_op_keep_beneath;
_Noreturn void __real__exit(int status);
_Noreturn void __wrap__exit(int status);

enum {
	SLOTS = 16
};

enum {
	FREE,
	BUSY,
	FULL
};

static struct bequests {
	atomic_int states[SLOTS];
	char copies[];
} * bequests;

static bool is_confined;

static size_t bss_size(void)
{
	return (uintptr_t)_end - (uintptr_t)__bss_start;
}

__attribute__((constructor)) static void share_memory(void)
{
	bequests =
		mmap(NULL, sizeof(*bequests) + SLOTS * bss_size(),
		     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (bequests == MAP_FAILED)
		abort();
}

static bool take_slot(int slot, int state)
{
	return atomic_compare_exchange_strong(&bequests->states[slot], &state,
					      BUSY);
}

static void bequeath(void)
{
	for (int slot = 0; slot < SLOTS; slot++) {
		if (!take_slot(slot, FREE))
			continue;
		memcpy(bequests->copies + slot * bss_size(), __bss_start,
		       bss_size());
		bequests->states[slot] = FULL;
		return;
	}
}

/* In a child, since our other threads still need the .bss that they have. */
static void write_bequest(int slot)
{
	pid_t child = fork();

	if (!child) {
		memcpy(__bss_start, bequests->copies + slot * bss_size(),
		       bss_size());
		__gcov_dump();
		__real__exit(EXIT_SUCCESS);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	bequests->states[slot] = FREE;
}

static void save_counts(void)
{
	if (is_confined) {
		bequeath();
		return;
	}
	umask(022);
	__gcov_dump();
	for (int slot = 0; slot < SLOTS; slot++)
		if (take_slot(slot, FULL))
			write_bequest(slot);
}

/* As late as may be, but before gcov's own, whose priority is 100. */
__attribute__((destructor(101))) static void save_counts_at_exit(void)
{
	save_counts();
}

void __wrap__exit(int status)
{
	save_counts();
	__real__exit(status);
}

bool __wrap_op_keep_beneath(int dir)
{
	is_confined = true;
	return __real_op_keep_beneath(dir);
}

struct op_error *__wrap_op_seccomp_enter(void)
{
	is_confined = true;
	return __real_op_seccomp_enter();
}

/* Tests choose the environment, and read standard error. */
char *__wrap_getenv(const char *name)
{
	static char folder[PATH_MAX];

	if (!strcmp(name, "GCOV_ERROR_FILE"))
		return "/dev/null";
	if (strcmp(name, "GCOV_PREFIX") != 0)
		return __real_getenv(name);
	snprintf(folder, sizeof(folder), COUNTS_DIR "/%d", setfsuid(-1));
	return folder;
}
