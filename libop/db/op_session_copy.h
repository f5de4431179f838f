/* op_session_copy.h: writing a new session that holds what another does. */
#ifndef OP_SESSION_COPY_H
#define OP_SESSION_COPY_H
#include "libop/db/op_manifest.h"

/** Set dir, an empty directory that it borrows, and zero the rest. */
struct op_session_copy {
	int dir;
	struct op_manifest manifest;
};

static inline void op_drop_session_copy(struct op_session_copy *copy)
{
	op_drop_manifest(&copy->manifest);
}

/**
 * Make the empty @copy one consistent state of the session directory @path,
 * byte for byte, whatever its writer does meanwhile. Damage is kept as it is.
 */
struct op_error *op_session_copy_all(struct op_session_copy *copy,
				     const char *path);
/** Add a @segment that op_session_read() gave, without its unused rows. */
struct op_error *op_session_copy_add(struct op_session_copy *copy,
				     const struct op_profile *segment);
/** Say that @run of @profile, which goes on in the original, did not fail. */
struct op_error *op_session_copy_end_run(struct op_session_copy *copy,
					 const struct op_profile *profile,
					 uint32_t run);
struct op_error *op_session_copy_commit(const struct op_session_copy *copy);
#endif
