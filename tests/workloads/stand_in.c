/*
 * The program that the manual's examples profile, with the functions that they
 * name. It works for 40 ms; "stand_in serve" idles along until its input ends,
 * and "stand_in brief" is short enough to be single-stepped.
 */
#include <poll.h>
#include <sys/prctl.h>

#include "workload.h"

#define STEP static __attribute__((noinline))

DEFINE_BURNER(grind)
DEFINE_BURNER(deflate)

static volatile int64_t used;

STEP void parse(int64_t length)
{
	used += length ? grind(length) : 0;
}

STEP void parse_request(int64_t length)
{
	parse(length);
	for (int i = 0; length && i < 4; i++) {
		used += deflate(length / 4);
		sleep_for(MILLISECOND);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	struct pollfd input = { .events = POLLIN };

	prctl(PR_SET_NAME, "worker");
	while (!strcmp(mode, "serve") && !poll(&input, 1, 50))
		parse_request(MILLISECOND);
	parse_request(*mode ? 0 : 20 * MILLISECOND);
	return 0;
}
