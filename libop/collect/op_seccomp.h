/* op_seccomp.h: the system calls that a collector may make. */
#ifndef OP_SECCOMP_H
#define OP_SECCOMP_H
#include "libutil/op_error.h"

/**
 * From now on any other call, in any thread, fails with ENOSYS. Does nothing
 * in a build without libseccomp or on a kernel without filters.
 */
struct op_error *op_seccomp_enter(void);
/** Tell of each call that has been refused, once. Cheap if there is none. */
void op_seccomp_report(const struct op_notifier *notifier);
#endif
