/*
 * op_volume.h: a segment of a history, which may be far larger than memory. Its
 * head is a profile without stacks and counts. Those lie in streams, which are
 * written and read a small part at a time. See doc/database.md.
 */
#ifndef OP_VOLUME_H
#define OP_VOLUME_H
#include "libop/db/op_period.h"
#include "libop/db/op_segment.h"

#define OP_VOLUME_MAGIC "OPSCOPEv"

enum {
	OP_PART_ROWS = 8192,
	OP_VOLUME_STACKS = 1 << 26, /* at most */
	OP_VOLUME_FAN_IN = 4, /* the most that are merged at once */
};

/** Stored by number, and in this order. Rows rise by their key. */
enum op_stream_kind {
	OP_STREAM_STACKS, /* the tree, depth first */
	OP_STREAM_COUNTS, /* of one block of time; the key is a stack */
	OP_STREAM_SUMS, /* the same by frame, and without tid, CPU or seconds */
	OP_STREAM_TOTAL, /* the sum of all those */
	OP_STREAM_KINDS
};

struct op_part {
	enum op_stream_kind kind;
	uint32_t rows, size;
	int64_t block; /* its time, or 0 where there are no blocks */
	uint64_t offset, checksum;
};

/** Where a volume's streams are. Their parts are neighbours. */
struct op_volume_index {
	struct op_period period; /* as op_timeline_extent() has it */
	uint64_t samples;
	uint32_t stacks;
	OP_VECTOR(struct op_part) parts;
};

/** An open volume. Begin with a zeroed one. */
struct op_volume {
	int fd; /* borrowed */
	struct op_volume_index index;
	struct op_buffer head; /* encoded as a segment */
	struct op_segment_label label;
	int64_t resolution;
	uint32_t frames, events, tasks; /* how many the head has */
	bool damaged; /* set where a failure is this volume's fault */
};

/** How much time one block of counts takes in. */
static inline int64_t op_block_width(int64_t resolution)
{
	return OP_MAX(resolution, OP_MINUTE);
}

/**
 * Read the index of the file @fd, which may be hostile, and fill the empty
 * @head. Fails as op_segment_decode() does. The caller drops both in any case.
 */
struct op_error *op_volume_open(struct op_volume *volume, int fd,
				struct op_profile *head);
void op_drop_volume(struct op_volume *volume);
/** The first part of the stream after the one that @part is in. */
size_t op_volume_next_stream(const struct op_volume *volume, size_t part);

struct op_volume_reading {
	struct op_period period; /* OP_ALL_TIME for all */
	uint32_t unwanted;
	/** Gets at least one piece. Only the first has stretches and accounts.
	 */
	struct op_error *(*visit)(void *context, struct op_profile *piece);
	void *context;
	struct op_period *counted; /* the time of the counts is joined to it */
};

/** Visit the counts in a period. This takes @head, as opening filled it. */
struct op_error *op_volume_read(struct op_volume *volume,
				struct op_profile *head,
				const struct op_volume_reading *reading);
#endif
