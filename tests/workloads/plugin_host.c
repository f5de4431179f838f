/*
 * plugin_host MILLISECONDS FIRST [SECOND]: run one library for that long. With
 * two, they take turns at one address, and the second gets a third as much.
 */
#include <dlfcn.h>

#include "workload.h"

enum {
	TURNS = 5
};

static void run_plugin(const char *path, int64_t nanoseconds)
{
	static void (*previous)(int64_t);
	void *library = dlopen(path, RTLD_NOW);

	require(library, path);
	void (*run)(int64_t) = (void (*)(int64_t))dlsym(library, "run");

	require(run && (!previous || run == previous), "the same address");
	run(nanoseconds);
	previous = run;
	dlclose(library);
}

int main(int argc, char **argv)
{
	int64_t turn = amount(argc, argv) * MILLISECOND / TURNS;

	for (int i = 0; i < TURNS; i++) {
		run_plugin(argv[2], turn);
		if (argc > 3)
			run_plugin(argv[3], turn / 3);
	}
	return 0;
}
