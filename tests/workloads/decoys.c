/*
 * Code that misleads an unwinder with another build's rules. Built twice, with
 * -DWORDS=20 and -DWORDS=40, it has the same addresses but other frame sizes,
 * and its frame is full of a return address in decoy(), which is never on the
 * stack.
 *
 *   decoys MILLISECONDS                 work that long
 *   decoys MILLISECONDS exec PROGRAM... and then run each PROGRAM in turn
 *   decoys MILLISECONDS load LIBRARY... load, use and unload each in turn
 *   decoys MILLISECONDS keep LIBRARY... load all, and use them in turn five
 * times
 */
#include <dlfcn.h>

#include "workload.h"

#ifndef WORDS
#define WORDS 20
#endif

typedef void work_function(int64_t nanoseconds, void *bait);

work_function work;

__attribute__((noinline)) void work(int64_t nanoseconds, void *bait)
{
	void *volatile words[WORDS];

	for (size_t i = 0; i < WORDS; i++)
		words[i] = bait;
	burn(nanoseconds, 1);
	(void)words[0];
}

static __attribute__((noinline)) void *own_return_address(void)
{
	return __builtin_return_address(0);
}

static __attribute__((noinline)) void *decoy(void)
{
	void *volatile address = own_return_address();

	return address;
}

static void use_library(const char *path, int64_t time, bool unload)
{
	void *library = dlopen(path, RTLD_NOW);

	require(library, path);
	((work_function *)dlsym(library, "work"))(time, decoy());
	if (unload)
		dlclose(library);
}

int main(int argc, char **argv)
{
	int64_t time = amount(argc, argv) * MILLISECOND;
	bool loads = has_mode(argc, argv, "load");
	int rounds = has_mode(argc, argv, "keep") ? 5 : loads;

	for (int round = 0; round < rounds; round++)
		for (int i = 3; i < argc; i++)
			use_library(argv[i], time, loads);
	if (!rounds)
		work(time, decoy());
	if (has_mode(argc, argv, "exec") && argc > 3) {
		char *next[] = { argv[3], argv[1], argv[2] };

		memcpy(argv + 1, next, sizeof(next));
		execv(argv[1], argv + 1);
		require(false, "exec");
	}
	return 0;
}
