/*
 * op_walk_parts.h: what a BPF program writes to a ring just before a sample:
 * the walk that it made, then any pieces of the stack that it could not walk.
 * This file is also compiled for BPF.
 */
#ifndef OP_WALK_PARTS_H
#define OP_WALK_PARTS_H
#include <stdint.h>

enum {
	OP_MAX_HANDED_STACK = 1 << 20
};

enum op_part_kind {
	OP_PART_WALK,
	OP_PART_STACK,
};

/** The raw data of a record. The part's own bytes, a multiple of 8, follow. */
struct op_part {
	uint32_t raw_size; /* of what follows it; the kernel adds this */
	uint32_t kind; /* enum op_part_kind */
	uint64_t address; /* of a piece; for a walk, where the pieces begin */
};
#endif
