/*
 * deep MILLISECONDS FRAMES BYTES [thread | untouched]: work under so many
 * frames of descend(), each of which takes so many bytes.
 */
#include <pthread.h>

#include "workload.h"

DEFINE_BURNER(at_bottom)

static int64_t duration, frames, frame_size;
static bool touches;

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(int64_t left)
{
	char room[frame_size];

	if (touches)
		memset(room, 1, sizeof(room));
	if (left > 1)
		descend(left - 1);
	else
		at_bottom(duration);
	__asm__ volatile("" : : "r"(room) : "memory");
}

static void *start(void *unused)
{
	descend(frames);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 4 ? argv[4] : "";
	pthread_t thread;

	require(argc > 3, "arguments");
	duration = amount(argc, argv) * MILLISECOND;
	frames = amount(argc - 1, argv + 1);
	frame_size = amount(argc - 2, argv + 2);
	touches = strcmp(mode, "untouched");
	if (strcmp(mode, "thread"))
		start(NULL);
	else
		require(!pthread_create(&thread, NULL, start, NULL) &&
				!pthread_join(thread, NULL),
			"thread");
	return 0;
}
