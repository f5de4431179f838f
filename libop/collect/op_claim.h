/*
 * op_claim.h: whether a file that was found by its path, and has the right
 * build-id, may name a process's samples. Anyone can give a file any build-id.
 */
#ifndef OP_CLAIM_H
#define OP_CLAIM_H
#include <sys/stat.h>

#include "libop/collect/op_mapped_file.h"

/** Root and whoever records: their files may name anyone's samples. */
static inline bool op_is_trusted_owner(uint32_t owner)
{
	return !owner || owner == geteuid();
}

/** Whether a file was last written, linked or renamed before the time @seen. */
bool op_is_unchanged_since(const struct stat *status, int64_t seen);

/**
 * The file belongs to @owner, and was found under the root of the thread @via,
 * or with 0 under ours.
 */
bool op_claim_holds(const struct op_sighting *sighting, uint32_t owner,
		    uint32_t via);
#endif
