/*
 * op_snapshot.h: an ELF file's bytes by address, as they were when it was
 * opened. One range can be copied, so that it outlives the file's content; the
 * rest is given only while the file has not changed.
 */
#ifndef OP_SNAPSHOT_H
#define OP_SNAPSHOT_H
#include <stddef.h>

#include "libop/image/op_elf.h"

/** The most that a reader of tables should keep a copy of. */
#define OP_SNAPSHOT_SMALL (1 << 20)

/** Set file, which must outlive it, and zero the rest. */
struct op_snapshot {
	struct op_elf *file;
	unsigned char *copy;
	uint64_t address, size; /* of the copy */
	struct op_snapshot_blocks *blocks; /* see op_snapshot_cache() */
};

/** Copy this range, in place of any other. False if it cannot be had. */
bool op_snapshot_take(struct op_snapshot *snapshot, uint64_t address,
		      uint64_t size);
/** Keep the blocks read lately, for a large table that is read in small bits.
 */
void op_snapshot_cache(struct op_snapshot *snapshot);
/** Free the copy. The file can still be read. */
void op_snapshot_clear(struct op_snapshot *snapshot);
#define op_drop_snapshot op_snapshot_clear

/** Returns the bytes read: fewer where the copy or the segment ends. */
size_t op_snapshot_read(const struct op_snapshot *snapshot, uint64_t address,
			void *data, size_t size);
/** A number of @size bytes, in the file's byte order; 0 if it is unreadable. */
uint64_t op_snapshot_number(const struct op_snapshot *snapshot,
			    uint64_t address, size_t size);

/**
 * For tables that no header points to: call @accept with each address in the
 * loaded segments that holds @pattern, until it returns true.
 */
bool op_snapshot_search(const struct op_snapshot *snapshot, const void *pattern,
			size_t size,
			bool (*accept)(void *context, uint64_t address),
			void *context);
#endif
