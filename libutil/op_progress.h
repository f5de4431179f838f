/*
 * op_progress.h: one line on stderr that tells how far long work has come. It
 * appears only on a terminal, in the foreground, once the work has lasted half
 * a second, and is wiped at the end. For one thread only.
 *
 *	op_auto(progress) struct op_progress progress =
 *		op_progress_begin("Copying files", count);
 *	for (size_t i = 0; i < count; i++)
 *		op_progress_update(&progress, i);
 */
#ifndef OP_PROGRESS_H
#define OP_PROGRESS_H
#include <stdint.h>

/** A zeroed one is silent. */
struct op_progress {
	const char *task; /* short ASCII text; must outlive the work */
	uint64_t total; /* 0 if unknown: the count is shown, not a percentage */
	int64_t due; /* when to draw next; 0 for never */
};

struct op_progress op_progress_begin(const char *task, uint64_t total);
/** On a terminal this reads a coarse clock, which costs a few nanoseconds. */
void op_progress_update(struct op_progress *progress, uint64_t done);
void op_progress_end(struct op_progress *progress);
#define op_drop_progress op_progress_end

/** Make room for a message. The line comes back with a later update. */
void op_progress_wipe(void);
#endif
