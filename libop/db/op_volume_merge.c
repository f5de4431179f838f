/*
 * Merging volumes. All order their frames alike, hence their stacks and counts
 * too, so these merge as sorted streams. Only the heads meet in memory, and a
 * byte for each stack that says which volumes have it.
 */
#include "libop/db/op_order.h"
#include "libop/db/op_volume_write.h"

struct input {
	struct op_cursor cursor;
	size_t volume;
	uint64_t key; /* of its row in the sum; UINT64_MAX at the end */
	/* Its first so many stacks lie among the sum's first so many. */
	uint32_t own_stacks, all_stacks;
};

struct streaming {
	struct op_volume_merge *merge;
	struct op_volume_writer *writer;
	ZSTD_DCtx *zstd;
	OP_VECTOR(struct input) inputs;
	struct op_buffer holders; /* for each stack, a bit for each volume */
	size_t next_parts[OP_VOLUME_FAN_IN];
};

static void close_inputs(struct streaming *streaming)
{
	op_for_each (input, &streaming->inputs)
		op_drop_cursor(&input->cursor);
	op_vector_clear(&streaming->inputs);
}

static void op_drop_streaming(struct streaming *streaming)
{
	close_inputs(streaming);
	op_vector_clear(&streaming->holders);
	ZSTD_freeDCtx(streaming->zstd);
}

void op_drop_volume_merge(struct op_volume_merge *merge)
{
	op_profile_clear(&merge->head);
	for (size_t i = 0; i < merge->count; i++) {
		op_drop_volume(&merge->volumes[i]);
		op_drop_row_map(&merge->maps[i]);
	}
}

struct op_error *op_volume_merge_add(struct op_volume_merge *merge,
				     const struct op_volume_writer *writer,
				     struct op_volume *volume,
				     const struct op_profile *head)
{
	size_t i = merge->count++;

	op_vector_clear(&volume->head);
	merge->volumes[i] = *volume;
	*volume = (struct op_volume){};
	merge->head.resolution = writer->resolution;
	return op_profile_merge_head(&merge->head, head, writer->merge_away,
				     &merge->maps[i]);
}

static struct op_error *renumber_frames(struct op_volume *volume,
					uint32_t *frames,
					const uint32_t *ordered)
{
	for (size_t i = 0; i < volume->frames; i++) {
		frames[i] = ordered[frames[i]];
		if (i && frames[i] <= frames[i - 1]) {
			volume->damaged = true;
			return op_error_new(OP_ERROR_DATA,
					    "its frames are out of order");
		}
	}
	return NULL;
}

static struct op_error *write_head(struct op_volume_merge *merge,
				   struct op_volume_writer *writer)
{
	op_auto(profile) struct op_profile head = {};
	op_auto(row_map) struct op_row_map ordered = {};

	for (int table = 0; table < OP_TABLES; table++)
		op_table_reindex(op_rows_of(&merge->head, table));
	op_index_clear(&merge->head.strings.index);
	OP_TRY(op_profile_order_fully(&merge->head, &head, &ordered));
	op_profile_clear(&merge->head);
	for (size_t i = 0; i < merge->count; i++)
		OP_TRY(renumber_frames(&merge->volumes[i],
				       merge->maps[i].rows[OP_FRAMES],
				       ordered.rows[OP_FRAMES]));
	return op_volume_begin(writer, &head);
}

OP_INLINE uint64_t least_key(const struct streaming *streaming)
{
	uint64_t least = UINT64_MAX;

	op_for_each (input, &streaming->inputs)
		least = OP_MIN(least, input->key);
	return least;
}

/* The caller of each is on the path written last, so the deepest comes first.
 */
OP_INLINE void key_stack(const struct streaming *streaming, struct input *input)
{
	const struct op_cursor *cursor = &input->cursor;
	const uint32_t *frames =
		streaming->merge->maps[input->volume].rows[OP_FRAMES];

	input->key = cursor->ended ? UINT64_MAX :
				     (uint64_t)~cursor->depth << 32 |
					     frames[cursor->frame];
}

static struct op_error *merge_stack(struct streaming *streaming, uint64_t key)
{
	unsigned char holders = 0;

	op_for_each (input, &streaming->inputs) {
		if (input->key != key)
			continue;
		holders |= 1 << input->volume;
		OP_TRY(op_cursor_next_stack(&input->cursor));
		key_stack(streaming, input);
	}
	OP_TRY(op_vector_push(&streaming->holders, holders));
	return op_volume_add_stack(streaming->writer, ~(uint32_t)(key >> 32),
				   (uint32_t)key);
}

static struct op_error *merge_stacks(struct streaming *streaming)
{
	struct op_volume_merge *merge = streaming->merge;

	for (size_t i = 0; i < merge->count; i++) {
		OP_TRY(op_vector_push(&streaming->inputs,
				      (struct input){ .volume = i }));
		struct input *input = &streaming->inputs.items[i];

		OP_TRY(op_cursor_first_stack(&input->cursor, &merge->volumes[i],
					     streaming->zstd));
		key_stack(streaming, input);
		streaming->next_parts[i] = input->cursor.end_part;
	}
	for (uint64_t key; (key = least_key(streaming)) != UINT64_MAX;)
		OP_TRY(merge_stack(streaming, key));
	close_inputs(streaming);
	return NULL;
}

/* Where the input's @stack is in the sum, eight stacks a step while it is far.
 */
OP_INLINE uint32_t find_stack(const struct op_buffer *holders,
			      struct input *input, uint32_t stack)
{
	const uint64_t low_bits = 0x0101010101010101;
	uint32_t own = input->own_stacks, all = input->all_stacks;

	for (uint64_t word; own + sizeof(word) <= stack; all += sizeof(word)) {
		memcpy(&word, holders->items + all, sizeof(word));
		own += (word >> input->volume & low_bits) * low_bits >> 56;
	}
	while (own <= stack)
		own += holders->items[all++] >> input->volume & 1;
	input->own_stacks = own;
	input->all_stacks = all;
	return all - 1;
}

OP_INLINE void key_count(const struct streaming *streaming, struct input *input,
			 enum op_stream_kind kind)
{
	uint32_t own = input->cursor.count.key.stack;

	if (input->cursor.ended)
		input->key = UINT64_MAX;
	else if (kind != OP_STREAM_COUNTS)
		input->key = streaming->merge->maps[input->volume]
				     .rows[OP_FRAMES][own];
	else if (streaming->merge->count == 1)
		input->key = own;
	else
		input->key = find_stack(&streaming->holders, input, own);
}

static struct op_error *pass_counts(struct streaming *streaming,
				    struct input *input,
				    enum op_stream_kind kind)
{
	const struct op_row_map *map = &streaming->merge->maps[input->volume];

	for (uint64_t key = input->key; input->key == key;) {
		struct op_count count = input->cursor.count;

		count.key.stack = key;
		count.key.event = map->rows[OP_EVENTS][count.key.event];
		count.key.task = map->rows[OP_TASKS][count.key.task];
		OP_TRY(op_volume_add_count(streaming->writer, count));
		OP_TRY(op_cursor_next_count(&input->cursor));
		key_count(streaming, input, kind);
	}
	return NULL;
}

/* The stream of the sum that the next stream of a volume goes to, if any. */
static bool peek_stream(const struct streaming *streaming, size_t volume,
			struct op_part *ret)
{
	const struct op_volume_index *index =
		&streaming->merge->volumes[volume].index;
	size_t part = streaming->next_parts[volume];

	if (part == index->parts.count)
		return false;
	*ret = index->parts.items[part];
	ret->block = op_volume_block(streaming->writer, ret->kind, ret->block);
	return true;
}

static bool find_next_stream(const struct streaming *streaming,
			     struct op_part *ret)
{
	struct op_part next;

	*ret = (struct op_part){ .kind = OP_STREAM_KINDS };
	for (size_t i = 0; i < streaming->merge->count; i++)
		if (peek_stream(streaming, i, &next) &&
		    (next.kind < ret->kind ||
		     (next.kind == ret->kind && next.block < ret->block)))
			*ret = next;
	return ret->kind != OP_STREAM_KINDS;
}

static struct op_error *open_inputs(struct streaming *streaming, size_t volume,
				    const struct op_part *stream)
{
	struct op_part next;

	while (peek_stream(streaming, volume, &next) &&
	       next.kind == stream->kind && next.block == stream->block) {
		OP_TRY(op_vector_push(&streaming->inputs,
				      (struct input){ .volume = volume }));
		struct input *input =
			&streaming->inputs.items[streaming->inputs.count - 1];

		OP_TRY(op_cursor_first_count(
			&input->cursor, &streaming->merge->volumes[volume],
			streaming->zstd, streaming->next_parts[volume]));
		key_count(streaming, input, stream->kind);
		streaming->next_parts[volume] = input->cursor.end_part;
	}
	return NULL;
}

static struct op_error *merge_stream(struct streaming *streaming,
				     const struct op_part *stream)
{
	for (size_t i = 0; i < streaming->merge->count; i++)
		OP_TRY(open_inputs(streaming, i, stream));
	OP_TRY(op_volume_begin_stream(streaming->writer, stream->kind,
				      stream->block));
	for (uint64_t key; (key = least_key(streaming)) != UINT64_MAX;)
		op_for_each (input, &streaming->inputs)
			if (input->key == key)
				OP_TRY(pass_counts(streaming, input,
						   stream->kind));
	close_inputs(streaming);
	return NULL;
}

struct op_error *op_volume_merge_write(struct op_volume_merge *merge,
				       struct op_volume_writer *writer)
{
	op_auto(streaming) struct streaming streaming = {
		.merge = merge, .writer = writer, .zstd = ZSTD_createDCtx()
	};

	if (!streaming.zstd)
		return op_error_nomem();
	OP_TRY(write_head(merge, writer));
	OP_TRY(merge_stacks(&streaming));
	for (struct op_part stream; find_next_stream(&streaming, &stream);)
		OP_TRY(merge_stream(&streaming, &stream));
	return op_volume_end(writer);
}
