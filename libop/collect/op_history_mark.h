/*
 * op_history_mark.h: the empty file by which the service claims its session
 * directory, so that no other command empties or replaces the history.
 */
#ifndef OP_HISTORY_MARK_H
#define OP_HISTORY_MARK_H
#include "libutil/op_error.h"

/** Mark the locked session directory @dir, which is at @path. */
struct op_error *op_history_mark(int dir, const char *path);
/** Fails with OP_ERROR_USAGE if the session directory @path is marked. */
struct op_error *op_check_not_history(const char *path);
#endif
