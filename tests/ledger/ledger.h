/*
 * ledger.h: a history of made-up flushes, in which flush N has a function of
 * its own with samples that follow from N. So arithmetic tells whether each is
 * there once, however it has been merged or rolled up since.
 *
 * All of it prints the cause and exits when something is amiss.
 */
#ifndef LEDGER_H
#define LEDGER_H
#include "libop/db/op_session.h"

struct ledger {
	struct op_session_dir *dir;
	struct op_session_writer *writer;
};

/** Lock the session directory @path and open its writer, unless that is done.
 */
struct op_error *ledger_open(struct ledger *ledger, const char *path);
void op_drop_ledger(struct ledger *ledger);
/** Commit the flush @number. They count from 1. */
struct op_error *ledger_append(struct ledger *ledger, int number);

/**
 * Every flush must be there once, from the oldest that retention has to keep up
 * to the newest, which is returned and must be at least @committed.
 */
int ledger_audit(const char *path, int committed);
/** Start a new session with its first flush, and return that number. */
int ledger_begin(const char *path);
/** Audit, go on for one flush as after a crash, and audit again. */
int ledger_recover(const char *path, int committed);

_Noreturn OP_PRINTF(1) void fail(const char *format, ...);
void must(struct op_error *err);
/** Zeroed memory that forked children share. */
void *shared_memory(size_t size);
#endif
