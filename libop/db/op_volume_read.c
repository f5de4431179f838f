/* From a volume to profiles, through the smallest streams that will do. */
#include "libop/db/op_stream.h"

enum {
	PIECE_COUNTS = 1 << 20,
	LACKING_IN_SUMS =
		OP_DIMENSION_CALLERS | OP_DIMENSION_CPU | OP_DIMENSION_TID,
};

struct reader {
	struct op_volume *volume;
	const struct op_volume_reading *reading;
	ZSTD_DCtx *zstd;
	struct op_profile piece;
	/* Read when first needed: the stacks, or if flat, only their frames. */
	OP_VECTOR(struct op_stack) stacks;
	uint32_t *frames;
	/* In flat sums: for each frame, its latest count plus one, or 0. */
	uint32_t *latest;
	OP_VECTOR(size_t) streams; /* the first part of each to read */
	OP_VECTOR(uint32_t) tasks; /* the one that stands for each */
	bool flat, timeless;
	bool sums_up; /* since many rows would have equal keys */
};

static void op_drop_reader(struct reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	op_profile_clear(&reader->piece);
	op_vector_clear(&reader->stacks);
	free(reader->frames);
	free(reader->latest);
	op_vector_clear(&reader->streams);
	op_vector_clear(&reader->tasks);
}

/* The head has each thread's process too, for the sums. */
static struct op_error *choose_tasks(struct reader *reader)
{
	struct op_profile *head = &reader->piece;

	op_for_each (task, &head->tasks) {
		struct op_task process = *task;
		const struct op_task *found = NULL;

		process.key.tid = OP_NONE;
		if (task->key.tid != OP_NONE &&
		    reader->reading->unwanted & OP_DIMENSION_TID)
			found = op_table_find(&head->tasks, &process.key);
		OP_TRY(op_vector_push(&reader->tasks,
				      (found ?: task) - head->tasks.items));
	}
	return NULL;
}

static struct op_error *read_stacks(struct reader *reader)
{
	op_auto(cursor) struct op_cursor cursor = {};
	op_auto(vector) OP_VECTOR(uint32_t) path = {};

	OP_TRY(op_vector_reserve(&reader->stacks,
				 reader->volume->index.stacks));
	OP_TRY(op_cursor_first_stack(&cursor, reader->volume, reader->zstd));
	while (!cursor.ended) {
		uint32_t row = reader->stacks.count++;

		path.count = OP_MIN(cursor.depth, path.count);
		reader->stacks.items[row] = (struct op_stack){
			{ path.count ? path.items[path.count - 1] : OP_NONE,
			  cursor.frame }
		};
		OP_TRY(op_vector_push(&path, row));
		OP_TRY(op_cursor_next_stack(&cursor));
	}
	return NULL;
}

static struct op_error *need_stacks(struct reader *reader)
{
	if (reader->stacks.count || reader->frames)
		return NULL;
	if (!reader->flat)
		return read_stacks(reader);
	reader->frames = reallocarray(NULL, reader->volume->index.stacks + 1,
				      sizeof(*reader->frames));
	if (!reader->frames)
		return op_error_nomem();
	return op_volume_read_frames(reader->volume, reader->zstd,
				     reader->frames);
}

/* Without callers, each frame has the stack with its own number. */
static struct op_error *add_stacks(struct reader *reader)
{
	struct op_profile *piece = &reader->piece;
	size_t count =
		reader->flat ? piece->frames.count : reader->stacks.count;

	OP_TRY(op_vector_reserve(&piece->stacks, count));
	for (size_t i = 0; i < count; i++)
		piece->stacks.items[i] =
			reader->flat ? (struct op_stack){ { OP_NONE, i } } :
				       reader->stacks.items[i];
	piece->stacks.count = count;
	return NULL;
}

static struct op_error *hand_over(struct reader *reader)
{
	const struct op_volume_reading *reading = reader->reading;
	struct op_profile *piece = &reader->piece;

	piece->merged_away |=
		reading->unwanted & (LACKING_IN_SUMS | OP_DIMENSION_TIME);
	OP_TRY(add_stacks(reader));
	return reading->visit(reading->context, piece);
}

static struct op_error *start_next_piece(struct reader *reader)
{
	struct op_segment_label label;

	OP_TRY(hand_over(reader));
	op_profile_clear(&reader->piece);
	OP_TRY(op_segment_decode(&reader->volume->head, 0, &label,
				 &reader->piece));
	op_table_clear(&reader->piece.stretches);
	op_table_clear(&reader->piece.accounts);
	return NULL;
}

/*
 * Most frames belong to one process, and then their counts need no hashing. A
 * row that an earlier piece left in latest only fails the comparison.
 */
OP_INLINE struct op_error *sum_by_frame(struct reader *reader,
					const struct op_count *count)
{
	typeof(reader->piece.counts) *counts = &reader->piece.counts;
	uint32_t *latest = &reader->latest[count->key.stack];
	uint32_t row = *latest - 1;

	if (!*latest) {
		*latest = counts->count + 1;
		return op_vector_push(counts, *count);
	}
	if (row >= counts->count || memcmp(&counts->items[row].key, &count->key,
					   sizeof(count->key)) != 0) {
		OP_TRY(op_table_intern(
			counts, &(struct op_count){ .key = count->key }, &row));
		*latest = row + 1;
	}
	counts->items[row].samples += count->samples;
	counts->items[row].weight += count->weight;
	return NULL;
}

OP_INLINE struct op_error *add_count(struct reader *reader,
				     struct op_count count,
				     enum op_stream_kind kind)
{
	if (reader->piece.counts.count == PIECE_COUNTS)
		OP_TRY(start_next_piece(reader));
	count.key.task = reader->tasks.items[count.key.task];
	if (reader->timeless)
		count.key.time = 0;
	if (reader->reading->unwanted & OP_DIMENSION_CPU)
		count.key.cpu = OP_NONE;
	if (reader->flat && kind == OP_STREAM_COUNTS)
		count.key.stack = reader->frames[count.key.stack];
	if (reader->latest)
		return sum_by_frame(reader, &count);
	if (reader->sums_up)
		return op_profile_count(&reader->piece, &count);
	return op_vector_push(&reader->piece.counts, count);
}

static struct op_error *read_stream(struct reader *reader, size_t part)
{
	enum op_stream_kind kind = reader->volume->index.parts.items[part].kind;
	const struct op_volume_reading *reading = reader->reading;
	op_auto(cursor) struct op_cursor cursor = {};

	if (kind == OP_STREAM_COUNTS)
		OP_TRY(need_stacks(reader));
	OP_TRY(op_cursor_first_count(&cursor, reader->volume, reader->zstd,
				     part));
	while (!cursor.ended) {
		struct op_period time = op_period_at(
			cursor.count.key.time, reader->volume->resolution);

		if (kind != OP_STREAM_COUNTS) {
			OP_TRY(add_count(reader, cursor.count, kind));
		} else if (op_periods_overlap(time, reading->period)) {
			op_period_join(reading->counted, time);
			OP_TRY(add_count(reader, cursor.count, kind));
		}
		OP_TRY(op_cursor_next_count(&cursor));
	}
	return NULL;
}

/* A resolution that does not divide a minute lets counts stick out of it. */
static struct op_period time_of_block(const struct reader *reader,
				      const struct op_part *part)
{
	int64_t resolution = reader->volume->resolution;

	return op_period_widen(
		op_period_at(part->block, op_block_width(resolution)),
		resolution);
}

/* Which stream to read for a block; OP_STREAM_KINDS for none. */
static enum op_stream_kind choose_kind(const struct reader *reader,
				       struct op_period block)
{
	const struct op_volume_reading *reading = reader->reading;

	if (!op_periods_overlap(block, reading->period))
		return OP_STREAM_KINDS;
	if (LACKING_IN_SUMS &
		    ~(reading->unwanted | reader->piece.merged_away) ||
	    !reader->flat)
		return OP_STREAM_COUNTS;
	if (reader->volume->resolution >= OP_MINUTE ||
	    (reader->timeless && op_period_holds(reading->period, block)))
		return OP_STREAM_SUMS;
	return OP_STREAM_COUNTS;
}

static struct op_error *choose_streams(struct reader *reader)
{
	const struct op_volume *volume = reader->volume;
	bool total_will_do = reader->timeless && reader->flat;

	for (size_t i = 0; i < volume->index.parts.count;
	     i = op_volume_next_stream(volume, i)) {
		const struct op_part *part = &volume->index.parts.items[i];
		struct op_period block = time_of_block(reader, part);
		bool chosen = part->kind == choose_kind(reader, block);

		if (part->kind == OP_STREAM_SUMS)
			total_will_do &= chosen;
		if (part->kind == OP_STREAM_SUMS && chosen)
			op_period_join(reader->reading->counted, block);
		if (part->kind == OP_STREAM_TOTAL && total_will_do) {
			reader->streams.count = 0;
			chosen = true;
		}
		if (chosen)
			OP_TRY(op_vector_push(&reader->streams, i));
	}
	return NULL;
}

struct op_error *op_volume_read(struct op_volume *volume,
				struct op_profile *head,
				const struct op_volume_reading *reading)
{
	op_auto(reader) struct reader reader = {
		.volume = volume,
		.reading = reading,
		.zstd = ZSTD_createDCtx(),
		.piece = *head,
		.flat = reading->unwanted & OP_DIMENSION_CALLERS,
		.timeless = reading->unwanted & OP_DIMENSION_TIME,
	};

	*head = (struct op_profile){};
	if (!reader.zstd)
		return op_error_nomem();
	OP_TRY(choose_tasks(&reader));
	OP_TRY(choose_streams(&reader));
	reader.sums_up = reader.timeless &&
			 (reader.streams.count > 1 ||
			  (reader.flat && volume->resolution < OP_MINUTE));
	if (reader.sums_up && reader.flat) {
		reader.latest = calloc(volume->frames + 1, sizeof(uint32_t));
		if (!reader.latest)
			return op_error_nomem();
	}
	op_for_each (part, &reader.streams)
		OP_TRY(read_stream(&reader, *part));
	return hand_over(&reader);
}
