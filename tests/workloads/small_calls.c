/*
 * small_calls ROUNDS: short functions, so that most samples fall in a prologue
 * or an epilogue. Who calls whom:
 *
 *   main, thread, handler > left, right > (roomy, sized, choosy) > tiny
 *   main > sorter > qsort > compare > tiny
 */
#include <pthread.h>
#include <signal.h>

#include "workload.h"

#define FUNCTION __attribute__((noinline, used))

static volatile int sink;

FUNCTION static int tiny(int value)
{
	return value * 3 + sink;
}

FUNCTION static int roomy(int value)
{
	volatile int room[40];
	double kept = value * 0.5;

	room[value & 31] = tiny(value);
	return (int)(kept * tiny(room[value & 31]) + kept);
}

FUNCTION static int sized(int value)
{
	volatile char room[(value & 63) + 1];

	room[0] = (char)tiny(value);
	return room[0] + 1;
}

/* The compiler saves registers only on the path that makes a call. */
FUNCTION static int choosy(int value)
{
	return value & 4 ? value + sink : tiny(value) + tiny(value + 1);
}

FUNCTION static int left(int value)
{
	return roomy(value) + choosy(value) + 1;
}

FUNCTION static int right(int value)
{
	return sized(value) + tiny(value) + 2;
}

static inline __attribute__((always_inline)) void work(int64_t rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = (sink * 5 + i) & 8 ? left(i) : right(i);
}

FUNCTION static int compare(const void *a, const void *b)
{
	return (tiny(*(const int *)a) & 255) - (tiny(*(const int *)b) & 255);
}

FUNCTION static void sorter(int64_t rounds)
{
	int values[100];

	for (int i = 0; i < rounds; i++) {
		values[i % 100] = i * 7919;
		if (i % 3000 == 99)
			qsort(values, 100, sizeof(*values), compare);
	}
}

static int64_t rounds;

FUNCTION static void handler(int number)
{
	work(rounds + number);
}

FUNCTION static void *thread(void *unused)
{
	work(rounds);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	rounds = amount(argc, argv);
	work(rounds);
	sorter(rounds);
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	require(!pthread_create(&other, NULL, thread, NULL), "pthread_create");
	return pthread_join(other, NULL);
}
