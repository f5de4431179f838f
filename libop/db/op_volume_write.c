#include "libop/db/op_volume_write.h"

#include <xxhash.h>

#include "libop/db/op_envelope.h"
#include "libutil/op_file.h"

enum {
	LEVEL = 1,
	LONGEST_NUMBER = 10,
	COLUMN_BYTES = OP_PART_ROWS * LONGEST_NUMBER,
};

void op_drop_volume_writer(struct op_volume_writer *writer)
{
	op_vector_clear(&writer->index.parts);
	op_vector_clear(&writer->head);
	op_vector_clear(&writer->pending);
	op_drop_tree_model(&writer->tree);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->bytes);
}

struct op_error *op_volume_begin(struct op_volume_writer *writer,
				 const struct op_profile *head)
{
	writer->head_bytes = op_profile_bytes(head);
	OP_TRY(op_segment_encode_ordered(head, &writer->label, &writer->head));
	writer->zstd = ZSTD_createCCtx();
	writer->bytes = calloc(OP_STREAM_COLUMNS + 1, COLUMN_BYTES);
	if (!writer->zstd || !writer->bytes)
		return op_error_nomem();
	for (size_t i = 0; i < OP_STREAM_COLUMNS; i++)
		writer->columns[i].at = writer->columns[i].begin =
			writer->bytes + (i + 1) * COLUMN_BYTES;
	OP_TRY(op_vector_reserve(&writer->pending, OP_PENDING_COUNTS));
	return op_tree_model_start(&writer->tree);
}

static struct op_error *write_out(struct op_volume_writer *writer,
				  const struct op_writer *out)
{
	if (out->failed)
		return op_error_nomem();
	if (!op_write_all(writer->fd, out->buffer.items, out->buffer.count))
		return op_error_os(errno, "cannot write a segment");
	writer->size += out->buffer.count;
	return NULL;
}

static size_t size_without_last_zeros(const unsigned char *begin,
				      const unsigned char *end)
{
	while (end > begin && !end[-1])
		end--;
	return end - begin;
}

/* Compressing fails unless it saves something, and then we store as is. */
static void pack_column(struct op_volume_writer *writer, struct op_writer *out,
			const unsigned char *column, size_t size)
{
	size_t packed = ZSTD_compressCCtx(writer->zstd, writer->bytes, size - 1,
					  column, size, LEVEL);
	bool as_is = ZSTD_isError(packed);

	op_write_uleb(out, as_is ? size : packed);
	op_write_bytes(out, as_is ? column : writer->bytes,
		       as_is ? size : packed);
}

static struct op_error *end_part(struct op_volume_writer *writer)
{
	op_auto(vector) struct op_writer out = {};
	size_t sizes[OP_STREAM_COLUMNS];

	if (!writer->part.rows)
		return NULL;
	for (int i = 0; i < OP_STREAM_COLUMNS; i++) {
		sizes[i] = size_without_last_zeros(writer->columns[i].begin,
						   writer->columns[i].at);
		writer->columns[i].at = writer->columns[i].begin;
		op_write_uleb(&out, sizes[i]);
	}
	for (int i = 0; i < OP_STREAM_COLUMNS; i++)
		if (sizes[i])
			pack_column(writer, &out, writer->columns[i].begin,
				    sizes[i]);
	OP_TRY(write_out(writer, &out));
	writer->part.size = out.buffer.count;
	writer->part.checksum = XXH3_64bits(out.buffer.items, out.buffer.count);
	OP_TRY(op_vector_push(&writer->index.parts, writer->part));
	writer->part.rows = 0;
	return NULL;
}

OP_INLINE void put(struct op_volume_writer *writer,
		   enum op_stream_column column, uint64_t value)
{
	unsigned char *at = writer->columns[column].at;

	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	writer->columns[column].at = at;
}

OP_INLINE uint64_t change(uint32_t from, uint32_t to)
{
	return op_zigzag((int32_t)(to - from));
}

OP_INLINE struct op_error *end_row(struct op_volume_writer *writer)
{
	return ++writer->part.rows == OP_PART_ROWS ? end_part(writer) : NULL;
}

struct op_error *op_volume_add_stack(struct op_volume_writer *writer,
				     uint32_t depth, uint32_t frame)
{
	struct op_tree_model *tree = &writer->tree;
	uint32_t basis;
	uint32_t *guess = op_tree_guess(tree, depth, &basis);

	if (writer->index.stacks++ == OP_VOLUME_STACKS)
		return op_error_new(OP_ERROR_DATA,
				    "a segment has too many stacks");
	put(writer, OP_COLUMN_CLIMB, tree->path.count - depth);
	put(writer, OP_COLUMN_FRAME,
	    frame == *guess ? 0 : change(basis, frame) + 1);
	*guess = frame;
	tree->path.count = depth;
	OP_TRY(op_vector_push(&tree->path, frame));
	return end_row(writer);
}

OP_INLINE void put_amounts(struct op_volume_writer *writer,
			   const struct op_count *count)
{
	uint64_t *unit = &writer->model.units[count->key.event % OP_UNITS];
	uint64_t miss = op_zigzag(count->weight - count->samples * *unit);

	put(writer, OP_COLUMN_SAMPLES, count->samples - 1);
	put(writer, OP_COLUMN_WEIGHT, miss);
	if (miss && count->samples)
		*unit = count->weight / count->samples;
}

OP_INLINE struct op_error *put_count(struct op_volume_writer *writer,
				     const struct op_count *count)
{
	struct op_count_model *model = &writer->model;
	uint64_t offset = (uint64_t)count->key.time - writer->origin;
	uint64_t tick = offset ? offset / writer->resolution : 0;

	put(writer, OP_COLUMN_KEY, count->key.stack - model->key);
	put(writer, OP_COLUMN_TASK, change(model->task, count->key.task));
	put(writer, OP_COLUMN_EVENT, change(model->event, count->key.event));
	put(writer, OP_COLUMN_CPU, change(model->cpu, count->key.cpu + 1));
	put(writer, OP_COLUMN_TIME, op_zigzag(tick - model->tick));
	put_amounts(writer, count);
	model->key = count->key.stack;
	model->task = count->key.task;
	model->event = count->key.event;
	model->cpu = count->key.cpu + 1;
	model->tick = tick;
	return end_row(writer);
}

static struct op_error *put_pending(struct op_volume_writer *writer)
{
	op_for_each (count, &writer->pending)
		OP_TRY(put_count(writer, count));
	writer->pending.count = 0;
	return NULL;
}

struct op_error *op_volume_begin_stream(struct op_volume_writer *writer,
					enum op_stream_kind kind, int64_t block)
{
	OP_TRY(put_pending(writer));
	OP_TRY(end_part(writer));
	writer->part = (struct op_part){ .kind = kind, .block = block };
	writer->model = (struct op_count_model){};
	writer->origin = op_time_floor(block, writer->resolution);
	return NULL;
}

/* Hints may collide, which only leaves two rows with one key. */
struct op_error *op_volume_add_count(struct op_volume_writer *writer,
				     struct op_count count)
{
	struct op_count *pending = writer->pending.items;
	bool is_sum = writer->part.kind != OP_STREAM_COUNTS;

	if (is_sum || writer->resolution >= OP_MINUTE)
		count.key.time = writer->origin;
	if (is_sum || writer->merge_away & OP_DIMENSION_CPU)
		count.key.cpu = OP_NONE;
	if (!is_sum)
		writer->index.samples += count.samples;
	if (writer->pending.count == OP_PENDING_COUNTS ||
	    (writer->pending.count && pending->key.stack != count.key.stack))
		OP_TRY(put_pending(writer));
	uint64_t mix = count.key.task + 61 * count.key.cpu +
		       1021 * count.key.event +
		       ((uint64_t)count.key.time >> 23);
	uint16_t *hint = &writer->hints[mix % OP_PENDING_COUNTS];

	if (*hint < writer->pending.count &&
	    !memcmp(&pending[*hint].key, &count.key, sizeof(count.key))) {
		pending[*hint].samples += count.samples;
		pending[*hint].weight += count.weight;
	} else {
		*hint = writer->pending.count++;
		pending[*hint] = count;
	}
	return NULL;
}

static void put_index(struct op_writer *out,
		      const struct op_volume_index *index)
{
	uint64_t block = 0;

	op_write_uint(out, index->period.begin, 8);
	op_write_uint(out, index->period.end, 8);
	op_write_uleb(out, index->samples);
	op_write_uleb(out, index->parts.count);
	op_for_each (part, &index->parts) {
		op_write_uint(out, part->kind, 1);
		op_write_uleb(out, op_zigzag(part->block - block));
		op_write_uleb(out, part->rows);
		op_write_uleb(out, part->size);
		op_write_uint(out, part->checksum, OP_CHECKSUM_BYTES);
		block = part->block;
	}
}

struct op_error *op_volume_end(struct op_volume_writer *writer)
{
	op_auto(vector) struct op_writer out = {};

	OP_TRY(put_pending(writer));
	OP_TRY(end_part(writer));
	op_envelope_begin(&out, OP_VOLUME_MAGIC);
	put_index(&out, &writer->index);
	op_write_bytes(&out, writer->head.items, writer->head.count);
	OP_TRY(op_envelope_end(&out));
	op_write_uint(&out, writer->size, 8);
	return write_out(writer, &out);
}
