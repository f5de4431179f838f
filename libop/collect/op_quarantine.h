/*
 * op_quarantine.h: files that a collector died of. It lies in memory that the
 * broker shares with each collector, so the next one leaves them unread.
 */
#ifndef OP_QUARANTINE_H
#define OP_QUARANTINE_H
#include <stdbool.h>
#include <stdint.h>

#define OP_QUARANTINE_REASON "reading it had stalled or crashed the collector"

enum {
	OP_QUARANTINE_SIZE = 256,
	OP_QUARANTINE_PATH = 256,
};

/** A zeroed one is empty. Paths are kept as hashes. */
struct op_quarantine {
	uint64_t being_read;
	uint32_t count; /* the oldest give way */
	uint64_t barred[OP_QUARANTINE_SIZE];
	uint64_t suspect; /* being read when a collector was last killed */
	/* For messages: the ends of two paths. Trust neither to have a NUL. */
	char path[OP_QUARANTINE_PATH], last_barred[OP_QUARANTINE_PATH];
};

/** Note that @path is about to be parsed. False if it must not be. */
bool op_quarantine_enter(struct op_quarantine *quarantine, const char *path);
void op_quarantine_leave(struct op_quarantine *quarantine);
/** After a crash: bar the file that was being read. False if there was none. */
bool op_quarantine_bar(struct op_quarantine *quarantine);
/**
 * After a SIGKILL, which may have had nothing to do with the file: bar it only
 * the second time in a row. False if it is not barred.
 */
bool op_quarantine_suspect(struct op_quarantine *quarantine);
#endif
