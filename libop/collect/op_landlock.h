/* op_landlock.h: keeping a process from changing files that its uid owns. */
#ifndef OP_LANDLOCK_H
#define OP_LANDLOCK_H
#include <stdbool.h>

/**
 * Let this thread and those that it starts write only beneath @dir, or with -1
 * nowhere, and trace no other process. Needs no_new_privs. Does nothing where
 * the kernel has no Landlock. False, with errno set, on failure.
 */
bool op_write_only_beneath(int dir);
#endif
