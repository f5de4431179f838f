/* op_build_id_mark.h: whether asking for build-ids harms other profilers. */
#ifndef OP_BUILD_ID_MARK_H
#define OP_BUILD_ID_MARK_H
#include <stdbool.h>

/**
 * Many kernels since Linux 5.12 mark a mapping's record as holding a build-id,
 * and leave the mark on for the events that they serve next. Those hold a
 * device and an inode in that place, on which perf crashes or loses its names.
 * The cure came in stable releases, so only a trial tells. False if unknown.
 */
bool op_build_id_mark_stays_ours(void);
#endif
