/* op_namespaces.h: how our view of pids and time differs from the kernel's. */
#ifndef OP_NAMESPACES_H
#define OP_NAMESPACES_H
#include <stdbool.h>
#include <stdint.h>

/** If so, every task outside has pid 0 in records, like the idle task. */
bool op_in_pid_namespace(void);

/**
 * Our CLOCK_MONOTONIC less that of records, which know no time namespace. Ask
 * in a forked process: the one that made the namespace may not be in it.
 */
int64_t op_monotonic_offset(void);
#endif
