/* top_forget.h: keeping an ever growing sum of flushes within a budget. */
#ifndef TOP_FORGET_H
#define TOP_FORGET_H
#include "libop/db/op_profile.h"

/** The caller, thread name, cgroup, image or function that was given up. */
#define TOP_FORGOTTEN "[forgotten]"

/**
 * Shrink @profile to @bytes, as op_profile_bytes() counts. Its rarest counts
 * lose their callers first, then their task, and last their code, so no sample
 * is lost or moves to a name that is not its own.
 */
struct op_error *top_forget(struct op_profile *profile, uint64_t bytes);
#endif
