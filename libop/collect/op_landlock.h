/* op_landlock.h: keeping a process from the files that its uid owns. */
#ifndef OP_LANDLOCK_H
#define OP_LANDLOCK_H
#include <stdbool.h>

/**
 * Let this thread and those that it starts write only beneath @dir, or with -1
 * nowhere; read only there, in the system's libraries and in what the kernel
 * tells of itself; and trace no other process. Needs no_new_privs. Does nothing
 * where the kernel has no Landlock. False, with errno set, on failure.
 */
bool op_keep_beneath(int dir);
#endif
