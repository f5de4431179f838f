#include "libop/db/op_stream.h"

#include <xxhash.h>

#include "libop/db/op_envelope.h"
#include "libutil/op_file.h"

enum {
	LONGEST_NUMBER = 10,
	LARGEST_PART = (OP_PART_ROWS + 2) * OP_STREAM_COLUMNS * LONGEST_NUMBER,
};

static struct op_error *damaged(struct op_cursor *cursor, const char *what)
{
	cursor->volume->damaged = true;
	return op_error_new(OP_ERROR_DATA, "%s", what);
}

static bool unpack_column(struct op_cursor *cursor, struct op_reader *in,
			  unsigned char *to, size_t size)
{
	uint64_t stored_size = size ? op_read_uleb(in) : 0;
	const void *stored = op_read_bytes(in, stored_size);

	if (in->failed)
		return false;
	if (stored_size != size)
		return ZSTD_decompressDCtx(cursor->zstd, to, size, stored,
					   stored_size) == size;
	memcpy(to, stored, size);
	return true;
}

static struct op_error *unpack_part(struct op_cursor *cursor,
				    struct op_reader in)
{
	size_t sizes[OP_STREAM_COLUMNS], total = 0;

	for (int i = 0; i < OP_STREAM_COLUMNS; i++) {
		sizes[i] = op_read_uleb(&in);
		if (sizes[i] > (size_t)OP_PART_ROWS * LONGEST_NUMBER)
			return damaged(cursor, "its column sizes are damaged");
		total += sizes[i];
	}
	OP_TRY(op_vector_reserve(&cursor->bytes, total + 1));
	unsigned char *at = cursor->bytes.items;

	for (int i = 0; i < OP_STREAM_COLUMNS; at += sizes[i++]) {
		if (!unpack_column(cursor, &in, at, sizes[i]))
			return damaged(cursor,
				       "its compressed columns are damaged");
		cursor->columns[i] = op_reader_of(at, sizes[i]);
	}
	return NULL;
}

static struct op_error *load_part(struct op_cursor *cursor)
{
	struct op_volume *volume = cursor->volume;

	cursor->ended = cursor->next_part == cursor->end_part;
	if (cursor->ended)
		return NULL;
	const struct op_part *part =
		&volume->index.parts.items[cursor->next_part++];

	if (part->size > LARGEST_PART)
		return damaged(cursor, "its index is damaged");
	op_auto(free) void *stored = malloc(part->size + 1);

	if (!stored)
		return op_error_nomem();
	if (!op_read_at(volume->fd, stored, part->size, part->offset)) {
		struct op_error *err = op_error_os(errno, "cannot read it");

		volume->damaged = op_is_damage(err);
		return err;
	}
	if (XXH3_64bits(stored, part->size) != part->checksum)
		return damaged(cursor, "its checksum is wrong");
	cursor->rows_left = part->rows;
	return unpack_part(cursor, op_reader_of(stored, part->size));
}

/* The zeros at the end of a column are not stored. */
OP_INLINE uint64_t take_from(struct op_reader *in)
{
	const unsigned char *at = in->at;

	if (at == in->end)
		return 0;
	if (at[0] < 0x80)
		return *in->at++;
	if (at + 1 != in->end && at[1] < 0x80) {
		in->at += 2;
		return (at[0] & 0x7f) | at[1] << 7;
	}
	/* A copy, so that a caller's reader can stay in registers. */
	struct op_reader copy = *in;
	uint64_t number = op_read_long_uleb(&copy);

	in->at = copy.at;
	return number;
}

OP_INLINE uint64_t take(struct op_cursor *cursor, enum op_stream_column column)
{
	return take_from(&cursor->columns[column]);
}

/* Put the next stack on the path, which has room. False if it is damaged. */
OP_INLINE bool take_stack(struct op_tree_model *tree, struct op_reader *climbs,
			  struct op_reader *misses, uint32_t frames)
{
	uint64_t climb = take_from(climbs), miss = take_from(misses);
	uint32_t basis;

	if (climb > tree->path.count)
		return false;
	size_t depth = tree->path.count - climb;
	uint32_t *guess = op_tree_guess(tree, depth, &basis);

	if (miss)
		*guess = basis + op_unzigzag(miss - 1);
	uint32_t frame = *guess;

	tree->path.items[depth] = frame;
	tree->path.count = depth + 1;
	return frame < frames && !(climb && frame <= basis);
}

static struct op_error *load_stacks(struct op_cursor *cursor)
{
	OP_TRY(load_part(cursor));
	return op_vector_reserve(&cursor->tree.path, cursor->rows_left);
}

struct op_error *op_cursor_next_stack(struct op_cursor *cursor)
{
	struct op_tree_model *tree = &cursor->tree;

	if (!cursor->rows_left)
		OP_TRY(load_stacks(cursor));
	if (cursor->ended)
		return NULL;
	cursor->rows_left--;
	if (!take_stack(tree, &cursor->columns[OP_COLUMN_CLIMB],
			&cursor->columns[OP_COLUMN_FRAME],
			cursor->volume->frames))
		return damaged(cursor, "its stacks are damaged");
	cursor->depth = tree->path.count - 1;
	cursor->frame = tree->path.items[cursor->depth];
	return NULL;
}

static bool take_frames_of_part(struct op_cursor *cursor, uint32_t *to)
{
	struct op_tree_model tree = cursor->tree;
	struct op_reader climbs = cursor->columns[OP_COLUMN_CLIMB];
	struct op_reader misses = cursor->columns[OP_COLUMN_FRAME];
	uint32_t frames = cursor->volume->frames;

	for (uint32_t *end = to + cursor->rows_left; to < end; to++) {
		if (!take_stack(&tree, &climbs, &misses, frames))
			return false;
		*to = tree.path.items[tree.path.count - 1];
	}
	cursor->tree.path.count = tree.path.count;
	return true;
}

struct op_error *op_volume_read_frames(struct op_volume *volume,
				       ZSTD_DCtx *zstd, uint32_t *frames)
{
	op_auto(cursor) struct op_cursor cursor = {};

	OP_TRY(op_cursor_first_stack(&cursor, volume, zstd));
	if (!cursor.ended)
		*frames++ = cursor.frame;
	while (!cursor.ended) {
		if (!take_frames_of_part(&cursor, frames))
			return damaged(&cursor, "its stacks are damaged");
		frames += cursor.rows_left;
		OP_TRY(load_stacks(&cursor));
	}
	return NULL;
}

struct op_error *op_cursor_first_stack(struct op_cursor *cursor,
				       struct op_volume *volume,
				       ZSTD_DCtx *zstd)
{
	*cursor = (struct op_cursor){ .volume = volume,
				      .zstd = zstd,
				      .end_part = volume->index.stacks ?
							  op_volume_next_stream(
								  volume, 0) :
							  0 };
	OP_TRY(op_tree_model_start(&cursor->tree));
	return op_cursor_next_stack(cursor);
}

OP_INLINE void take_amounts(struct op_cursor *cursor)
{
	struct op_count *count = &cursor->count;
	uint64_t *unit = &cursor->model.units[cursor->model.event % OP_UNITS];
	uint64_t miss = take(cursor, OP_COLUMN_WEIGHT);

	count->samples = take(cursor, OP_COLUMN_SAMPLES) + 1;
	count->weight = count->samples * *unit + op_unzigzag(miss);
	if (miss && count->samples)
		*unit = count->weight / count->samples;
}

struct op_error *op_cursor_next_count(struct op_cursor *cursor)
{
	const struct op_volume *volume = cursor->volume;
	struct op_count_model *model = &cursor->model;
	struct op_count *count = &cursor->count;

	if (!cursor->rows_left)
		OP_TRY(load_part(cursor));
	if (cursor->ended)
		return NULL;
	cursor->rows_left--;
	uint64_t step = take(cursor, OP_COLUMN_KEY);

	model->task += op_unzigzag(take(cursor, OP_COLUMN_TASK));
	model->event += op_unzigzag(take(cursor, OP_COLUMN_EVENT));
	model->cpu += op_unzigzag(take(cursor, OP_COLUMN_CPU));
	model->tick += op_unzigzag(take(cursor, OP_COLUMN_TIME));
	if (step >= cursor->keys - model->key || model->task >= volume->tasks ||
	    model->event >= volume->events)
		return damaged(cursor, "its counts are damaged");
	model->key += step;
	count->key.stack = model->key;
	count->key.task = model->task;
	count->key.event = model->event;
	count->key.cpu = model->cpu - 1;
	count->key.time =
		(int64_t)(cursor->origin + model->tick * volume->resolution);
	take_amounts(cursor);
	return NULL;
}

struct op_error *op_cursor_first_count(struct op_cursor *cursor,
				       struct op_volume *volume,
				       ZSTD_DCtx *zstd, size_t part)
{
	const struct op_part *first = &volume->index.parts.items[part];

	*cursor = (struct op_cursor){
		.volume = volume,
		.zstd = zstd,
		.next_part = part,
		.end_part = op_volume_next_stream(volume, part),
		.origin = op_time_floor(first->block, volume->resolution),
		.keys = first->kind == OP_STREAM_COUNTS ? volume->index.stacks :
							  volume->frames,
	};
	return op_cursor_next_count(cursor);
}

void op_drop_cursor(struct op_cursor *cursor)
{
	op_vector_clear(&cursor->bytes);
	op_drop_tree_model(&cursor->tree);
}
