/* op_stream.h: how the rows of a volume's streams are coded, and reading them.
 */
#ifndef OP_STREAM_H
#define OP_STREAM_H
#include <zstd.h>

#include "libop/db/op_volume.h"
#include "libutil/op_bytes.h"

/** The columns of a part, in stored order. Stacks have only the first two. */
enum op_stream_column {
	OP_COLUMN_KEY,
	OP_COLUMN_TASK,
	OP_COLUMN_EVENT,
	OP_COLUMN_CPU,
	OP_COLUMN_TIME,
	OP_COLUMN_SAMPLES,
	OP_COLUMN_WEIGHT,
	OP_STREAM_COLUMNS,
	OP_COLUMN_CLIMB = 0,
	OP_COLUMN_FRAME = 1,
};

enum {
	OP_GUESSES = 1 << 15,
	OP_UNITS = 8,
};

/** Follows the tree of stacks, to guess each frame from the one before it. */
struct op_tree_model {
	OP_VECTOR(uint32_t)
	path; /* the frames of the last stack, outermost first */
	uint32_t *guesses; /* for a first callee, then for a next sibling */
};

static inline struct op_error *op_tree_model_start(struct op_tree_model *model)
{
	model->guesses = calloc(OP_GUESSES, 2 * sizeof(*model->guesses));
	return model->guesses ? NULL : op_error_nomem();
}

static inline void op_drop_tree_model(struct op_tree_model *model)
{
	op_vector_clear(&model->path);
	free(op_take(&model->guesses));
}

/** The guess for a stack of @depth callers, and the frame that it rests on. */
OP_INLINE uint32_t *op_tree_guess(const struct op_tree_model *model,
				  size_t depth, uint32_t *basis)
{
	bool has_sibling = depth < model->path.count;

	*basis =
		model->path.count ? model->path.items[depth - !has_sibling] : 0;
	return &model->guesses[*basis % OP_GUESSES * 2 + has_sibling];
}

/** What the next count is expected to be. Zeroed at the start of a stream. */
struct op_count_model {
	uint32_t key, task, event, cpu; /* cpu is one more than the CPU */
	uint64_t tick; /* resolutions since the start of the block */
	uint64_t units[OP_UNITS]; /* the weight of a sample, by event */
};

/** Reads one stream. Any number may share a decompressor. */
struct op_cursor {
	struct op_volume *volume;
	ZSTD_DCtx *zstd;
	size_t next_part, end_part;
	uint32_t rows_left; /* in this part */
	struct op_buffer bytes;
	struct op_reader columns[OP_STREAM_COLUMNS];
	bool ended;
	/* In a stream of counts. For sums, the stack is a frame. */
	struct op_count count;
	struct op_count_model model;
	int64_t origin;
	uint32_t keys;
	/* In the stream of stacks. */
	struct op_tree_model tree;
	uint32_t depth, frame;
};

OP_DEFINE_DROP(decompressor, ZSTD_DCtx *, ZSTD_freeDCtx)

/*
 * These fill in the next row, or else set ended. They fail with OP_ERROR_DATA
 * rather than give a row out of order or range. The caller drops the cursor in
 * any case.
 */
struct op_error *op_cursor_first_stack(struct op_cursor *cursor,
				       struct op_volume *volume,
				       ZSTD_DCtx *zstd);
struct op_error *op_cursor_next_stack(struct op_cursor *cursor);
struct op_error *op_cursor_first_count(struct op_cursor *cursor,
				       struct op_volume *volume,
				       ZSTD_DCtx *zstd, size_t part);
struct op_error *op_cursor_next_count(struct op_cursor *cursor);
void op_drop_cursor(struct op_cursor *cursor);

/** Fill @frames with that of each stack, faster than a cursor would. */
struct op_error *op_volume_read_frames(struct op_volume *volume,
				       ZSTD_DCtx *zstd, uint32_t *frames);
#endif
