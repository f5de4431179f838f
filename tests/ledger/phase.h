/* phase.h: what a writer is doing, kept where its parent can see it. */
#ifndef PHASE_H
#define PHASE_H
#include <stdint.h>

enum phase {
	PHASE_OTHER, /* opening the session, or between two appends */
	PHASE_FLUSH,
	PHASE_COMPACTION,
	PHASE_ROLL_UP,
	PHASE_RETENTION,
	PHASES
};

extern const char *const phase_names[PHASES];

/** Call this once, before any fork. */
void phase_share(void);
/** Returns the phase that it interrupts, for phase_leave(). */
enum phase phase_enter(enum phase phase);
void phase_leave(enum phase outer);
/** The phase of whichever process last entered or left one. */
enum phase phase_now(void);

/**
 * Have the kernel send us SIGKILL at a random moment of @phase, going by how
 * long it took before. If the phase ends first, wait for its next turn.
 */
void phase_doom(enum phase phase);
#endif
