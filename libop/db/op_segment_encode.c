#include <zstd.h>

#include "libop/db/op_envelope.h"
#include "libop/db/op_order.h"
#include "libop/db/op_predict.h"
#include "libop/db/op_segment.h"

enum {
	NUMBERS_LEVEL = 1,
	TEXTS_LEVEL = 3,
	/* Below this, a zstd frame's own header eats what it saves. */
	WORTH_COMPRESSING = 64,
};

struct encoder {
	const struct op_profile *profile; /* in stored order */
	struct op_writer out, column;
	struct op_buffer packed;
	ZSTD_CCtx *zstd;
	uint64_t decoded_bytes; /* what a decoder will have to hold */
};

static void op_drop_encoder(struct encoder *encoder)
{
	op_vector_clear(&encoder->out.buffer);
	op_vector_clear(&encoder->column.buffer);
	op_vector_clear(&encoder->packed);
	ZSTD_freeCCtx(encoder->zstd);
}

static struct op_error *pack(struct encoder *encoder,
			     const struct op_buffer *raw, int level)
{
	struct op_buffer *packed = &encoder->packed;

	packed->count = 0;
	OP_TRY(op_vector_reserve(packed, ZSTD_compressBound(raw->count)));
	size_t size = ZSTD_compressCCtx(encoder->zstd, packed->items,
					packed->capacity, raw->items,
					raw->count, level);

	if (ZSTD_isError(size))
		return op_error_nomem();
	packed->count = size;
	return NULL;
}

static struct op_error *store_column(struct encoder *encoder,
				     const struct op_buffer *raw, int level)
{
	const struct op_buffer *stored = raw;

	if (raw->count >= WORTH_COMPRESSING) {
		OP_TRY(pack(encoder, raw, level));
		if (encoder->packed.count < raw->count)
			stored = &encoder->packed;
	}
	encoder->decoded_bytes += raw->count;
	op_write_uleb(&encoder->out, raw->count);
	op_write_uleb(&encoder->out, stored->count);
	op_write_bytes(&encoder->out, stored->items, stored->count);
	return NULL;
}

static void write_counters(struct op_writer *out, const uint64_t *counters)
{
	for (int counter = 0; counter < OP_COUNTERS; counter++) {
		if (!counters[counter])
			continue;
		op_write_uleb(out, counter + 1);
		op_write_uleb(out, counters[counter]);
	}
	op_write_uleb(out, 0);
}

/* In depth-first order, a stack's caller is on the path to the row before. */
static uint32_t steps_to_caller(const struct op_stack *stacks, uint32_t row)
{
	uint32_t steps = 0;

	for (uint32_t at = row - 1; at != stacks[row].key.caller; steps++)
		at = stacks[at].key.caller;
	return steps;
}

static uint64_t difference(struct op_predictor *predictor,
			   const struct op_field *field, size_t row,
			   uint64_t value)
{
	uint64_t off_by = value - op_predict(predictor, field->coding, row);

	op_predictor_learn(predictor, field->coding, row, value);
	return op_zigzag(field->size == 4 ? (uint64_t)(int32_t)off_by : off_by);
}

static void write_field(struct op_writer *out, struct op_predictor *predictor,
			const struct op_field *field, size_t position,
			const char *row)
{
	const struct op_stack *stacks = predictor->profile->stacks.items;

	switch (field->coding) {
	case OP_CODING_PLAIN:
		op_write_uleb(out, op_field_get(field, row));
		break;
	case OP_CODING_BYTES:
		op_write_bytes(out, row + field->offset, field->size);
		break;
	case OP_CODING_COUNTERS:
		write_counters(out, (const void *)(row + field->offset));
		break;
	case OP_CODING_CLIMB:
		op_write_uleb(out, steps_to_caller(stacks, position));
		break;
	default:
		op_write_uleb(out, difference(predictor, field, position,
					      op_field_get(field, row)));
	}
}

static struct op_error *write_column(struct encoder *encoder,
				     enum op_table_id table,
				     const struct op_field *field)
{
	const struct op_profile *profile = encoder->profile;
	op_auto(predictor) struct op_predictor predictor = {};
	size_t count = op_rows_of(profile, table)->count;

	OP_TRY(op_predictor_start(&predictor, profile, field->coding));
	encoder->column.buffer.count = 0;
	for (size_t i = 0; i < count; i++)
		write_field(&encoder->column, &predictor, field, i,
			    op_row_at(profile, table, i));
	if (encoder->column.failed)
		return op_error_nomem();
	return store_column(encoder, &encoder->column.buffer, NUMBERS_LEVEL);
}

static struct op_error *write_tables(struct encoder *encoder)
{
	const struct op_strings *strings = &encoder->profile->strings;

	op_write_uleb(&encoder->out, strings->starts.count);
	OP_TRY(store_column(encoder, &strings->text, TEXTS_LEVEL));
	for (int table = 0; table < OP_TABLES; table++) {
		size_t rows = op_rows_of(encoder->profile, table)->count;

		op_write_uleb(&encoder->out, rows);
		if (!rows)
			continue;
		op_for_each_field (field, table)
			OP_TRY(write_column(encoder, table, field));
	}
	return NULL;
}

static void write_header(struct op_writer *out,
			 const struct op_profile *profile,
			 const struct op_segment_label *label)
{
	op_envelope_begin(out, OP_SEGMENT_MAGIC);
	op_write_bytes(out, label->session, sizeof(label->session));
	op_write_uleb(out, label->first_flush);
	op_write_uleb(out, label->last_flush);
	op_write_uleb(out, label->samples);
	op_write_uleb(out, profile->resolution);
	op_write_uleb(out, profile->merged_away);
}

/* Very regular data is padded, so that decoders can refuse bombs by size. */
static struct op_error *keep_within_limits(struct encoder *encoder)
{
	uint64_t decoded =
		encoder->decoded_bytes + op_profile_bytes(encoder->profile);
	struct op_writer *out = &encoder->out;

	if (decoded > OP_SEGMENT_LIMIT)
		return op_error_new(OP_ERROR_DATA,
				    "one flush holds more than %d MiB",
				    OP_SEGMENT_LIMIT >> 20);
	while (!out->failed &&
	       out->buffer.count <= decoded / OP_SEGMENT_EXPANSION)
		op_write_uint(out, 0, 8);
	return NULL;
}

struct op_error *op_segment_encode_ordered(const struct op_profile *profile,
					   struct op_segment_label *label,
					   struct op_buffer *ret)
{
	op_auto(encoder) struct encoder encoder = { .profile = profile,
						    .zstd = ZSTD_createCCtx() };

	if (!encoder.zstd)
		return op_error_nomem();
	label->samples = 0;
	op_for_each (count, &profile->counts)
		label->samples += count->samples;
	write_header(&encoder.out, profile, label);
	OP_TRY(write_tables(&encoder));
	OP_TRY(keep_within_limits(&encoder));
	OP_TRY(op_envelope_end(&encoder.out));
	free(ret->items);
	*ret = encoder.out.buffer;
	encoder.out.buffer = (struct op_buffer){};
	return NULL;
}

struct op_error *op_segment_encode(const struct op_profile *profile,
				   struct op_segment_label *label,
				   struct op_buffer *ret)
{
	op_auto(profile) struct op_profile ordered = {};

	OP_TRY(op_profile_order(profile, &ordered));
	return op_segment_encode_ordered(&ordered, label, ret);
}
