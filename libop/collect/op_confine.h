/*
 * op_confine.h: the settings that a collector's process gives itself.
 * doc/privilege.md says what it can still do afterwards.
 */
#ifndef OP_CONFINE_H
#define OP_CONFINE_H
#include "libop/collect/op_accounts.h"
#include "libop/perf/op_inbox.h"

/** Whether this process has a capability. */
bool op_has_privilege(void);

/**
 * Become @user; give up capabilities, core dumps, most system calls, and
 * files outside @dir, which may be NULL; bound memory; and start @inbox.
 * The caller must be the only thread.
 */
struct op_error *op_confine(struct op_inbox *inbox, struct op_user user,
			    const struct op_session_dir *dir);
#endif
