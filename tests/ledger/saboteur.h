/*
 * saboteur.h: spoiling system calls on files. A seccomp filter hands them over,
 * so it does not matter which library function makes them.
 */
#ifndef SABOTEUR_H
#define SABOTEUR_H
#include <stdint.h>

enum fault {
	FAULT_ERROR, /* one call fails */
	FAULT_OUTAGE, /* it fails, and so do all later ones that write */
	FAULT_SHORT_WRITE, /* it writes half */
	FAULT_DISK_FULL, /* it writes half, and later writes fail */
	FAULT_KILL, /* SIGKILL, just before it */
	FAULT_KILL_AND_LOSS, /* the same, and then the manifest is lost */
	FAULTS
};

extern const char *const fault_names[FAULTS];

struct sabotage {
	enum fault fault;
	int at; /* the number of the call, from 0; -1 for none */
	/* Results: */
	int calls, calls_to_open; /* the latter: those before the append */
	uint64_t course; /* a hash of the rest, and of their phases */
	const char *victim; /* the name of that call; NULL if it was spared */
	int phase; /* in which it was made */
};

/** Run @work on a thread of its own, and spoil its calls as @sabotage says. */
void sabotage_run(struct sabotage *sabotage, void (*work)(void *context),
		  void *context);
/** From now on, every kind of sync succeeds without doing anything. */
void suppress_syncs(void);
#endif
