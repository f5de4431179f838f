/*
 * scenes.h: the frame of a workload whose call paths are known. Its command is
 * "PROGRAM MILLISECONDS SCENE...", and main() calls each scene for that long.
 * With WITNESS in the environment it calls each once, and spin() prints what
 * backtrace() sees there, as addresses in their ELF files.
 */
#ifndef SCENES_H
#define SCENES_H
#include <execinfo.h>
#include <link.h>

#include "workload.h"

/** A function that keeps its own name and frame at any level of optimization.
 */
#ifdef __clang__
#define FRAME __attribute__((noinline, used, disable_tail_calls))
#else
#define FRAME \
	__attribute__((noipa, used, optimize("no-optimize-sibling-calls")))
#endif

/** Likewise, but with -DMIXED it lacks the frame pointer that its callers keep.
 */
#ifdef MIXED
#define INNER                \
	__attribute__((      \
		noipa, used, \
		optimize("no-optimize-sibling-calls,omit-frame-pointer")))
#else
#define INNER FRAME
#endif

#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
#define REPEAT(times) for (volatile int left = times; left; left--)

struct scene {
	const char *name;
	void (*play)(void);
};

#define SCENE(function)             \
	{                           \
#function, function \
	}

/* Each program defines these; one without a name ends them. */
extern const struct scene scenes[];

static bool is_witness;

static int print_address(struct dl_phdr_info *image, size_t size, void *address)
{
	uintptr_t inside = (uintptr_t)address - image->dlpi_addr;

	(void)size;
	for (int i = 0; i < image->dlpi_phnum; i++)
		if (inside - image->dlpi_phdr[i].p_vaddr <
		    image->dlpi_phdr[i].p_memsz)
			return printf(" %" PRIxPTR, inside);
	return 0;
}

static FRAME void testify(void)
{
	static void *addresses[1024];
	int count = backtrace(addresses, 1024);

	/* The first two are in this function and in spin(). */
	for (int i = 2; i < count; i++)
		dl_iterate_phdr(print_address, addresses[i]);
	puts("");
}

INNER void spin(long rounds)
{
	if (is_witness)
		testify();
	while (rounds--)
		USE(rounds);
}

/* The kernel stops copying a stack at a page that was never used. */
static FRAME void use_stack(void)
{
	volatile char pages[80][1024];

	for (int i = 80; i--;)
		pages[i][0] = 0;
	USE(pages);
}

int main(int argc, char **argv)
{
	int64_t length = amount(argc, argv) * MILLISECOND;

	is_witness = getenv("WITNESS");
	use_stack();
	for (int i = 2; i < argc; i++) {
		const struct scene *scene = scenes;
		int64_t end = read_clock(CLOCK_PROCESS_CPUTIME_ID) + length;

		while (scene->name && strcmp(scene->name, argv[i]) != 0)
			scene++;
		require(scene->name, argv[i]);
		do
			scene->play();
		while (!is_witness &&
		       read_clock(CLOCK_PROCESS_CPUTIME_ID) < end);
	}
	return 0;
}
#endif
