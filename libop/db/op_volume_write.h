/* op_volume_write.h: making a volume, from a profile or from other volumes. */
#ifndef OP_VOLUME_WRITE_H
#define OP_VOLUME_WRITE_H
#include "libop/db/op_schema.h"
#include "libop/db/op_stream.h"

enum {
	OP_PENDING_COUNTS = 4096
};

/** After any failure it can only be dropped. */
struct op_volume_writer {
	/* The caller sets these, and index.period, and zeroes the rest. */
	int fd;
	struct op_segment_label label;
	int64_t resolution;
	uint32_t merge_away;

	struct op_volume_index index;
	uint64_t size; /* of the file so far */
	struct op_buffer head;
	uint64_t head_bytes; /* its op_profile_bytes() */
	ZSTD_CCtx *zstd;
	struct op_part part; /* being filled */
	unsigned char
		*bytes; /* room for each of its columns, and to pack them */
	struct {
		unsigned char *begin, *at;
	} columns[OP_STREAM_COLUMNS];
	struct op_tree_model tree;
	struct op_count_model model;
	int64_t origin; /* of the stream's times */
	/* Counts of one key, and by a hash of the rest, where to find each. */
	OP_VECTOR(struct op_count) pending;
	uint16_t hints[OP_PENDING_COUNTS];
};

void op_drop_volume_writer(struct op_volume_writer *writer);

/* Call these in this order. */

/** @head must be fully ordered, and have no stacks or counts. */
struct op_error *op_volume_begin(struct op_volume_writer *writer,
				 const struct op_profile *head);
/** Add the next stack, depth first, with siblings by rising frame. */
struct op_error *op_volume_add_stack(struct op_volume_writer *writer,
				     uint32_t depth, uint32_t frame);
struct op_error *op_volume_begin_stream(struct op_volume_writer *writer,
					enum op_stream_kind kind,
					int64_t block);
/** Add a count, by rising key.stack. It loses what the stream does not keep. */
struct op_error *op_volume_add_count(struct op_volume_writer *writer,
				     struct op_count count);
struct op_error *op_volume_end(struct op_volume_writer *writer);

/** The block that a count or a block at @time goes to. */
static inline int64_t op_volume_block(const struct op_volume_writer *writer,
				      enum op_stream_kind kind, int64_t time)
{
	if (kind == OP_STREAM_TOTAL)
		return 0;
	return op_time_floor(time, op_block_width(writer->resolution));
}

/**
 * Write a whole volume from @profile, whose timeline is spelled out, with
 * callers kept by function. That uses @profile up.
 */
struct op_error *op_volume_pack(struct op_volume_writer *writer,
				struct op_profile *profile);

/** Volumes to be merged, oldest first. A zeroed one is empty. */
struct op_volume_merge {
	struct op_profile head; /* the sum of theirs */
	size_t count;
	struct op_volume volumes[OP_VOLUME_FAN_IN];
	struct op_row_map maps[OP_VOLUME_FAN_IN];
};

/** Take over the open @volume, whose head is @head, for @writer to write. */
struct op_error *op_volume_merge_add(struct op_volume_merge *merge,
				     const struct op_volume_writer *writer,
				     struct op_volume *volume,
				     const struct op_profile *head);
/** Write the sum as a whole volume, in memory that its counts do not affect. */
struct op_error *op_volume_merge_write(struct op_volume_merge *merge,
				       struct op_volume_writer *writer);
void op_drop_volume_merge(struct op_volume_merge *merge);
#endif
