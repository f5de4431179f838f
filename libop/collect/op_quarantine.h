/*
 * op_quarantine.h: files that a collector died of. It lies in memory that the
 * broker shares with each collector, so the next one leaves them unread.
 */
#ifndef OP_QUARANTINE_H
#define OP_QUARANTINE_H
#include <stdbool.h>
#include <stdint.h>

enum {
	OP_QUARANTINE_SIZE = 256
};

/** A zeroed one is empty. Paths are kept as hashes. */
struct op_quarantine {
	uint64_t being_read;
	uint32_t count; /* the oldest give way */
	uint64_t barred[OP_QUARANTINE_SIZE];
};

/** Note that @path is about to be parsed. False if it must not be. */
bool op_quarantine_enter(struct op_quarantine *quarantine, const char *path);
void op_quarantine_leave(struct op_quarantine *quarantine);
/** After a crash: bar the file that was being read. False if there was none. */
bool op_quarantine_bar(struct op_quarantine *quarantine);
#endif
