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

/* Inlined with a constant @coding, which gives each a tight loop. */
OP_INLINE void write_numbers(struct op_buffer *out,
			     struct op_predictor predictor,
			     enum op_table_id table, struct op_field field,
			     enum op_coding coding)
{
	const struct op_profile *profile = predictor.profile;
	size_t count = op_rows_of(profile, table)->count,
	       size = op_schema[table].row_size;
	const char *row = op_rows_of(profile, table)->items;
	unsigned char *at = out->items;

	for (size_t i = 0; i < count; i++, row += size) {
		uint64_t value = op_field_get(&field, row);

		if (coding == OP_CODING_CLIMB) {
			value = steps_to_caller(profile->stacks.items, i);
		} else if (coding != OP_CODING_PLAIN) {
			uint64_t off_by =
				value - op_predict(&predictor, coding, i);

			op_predictor_learn(&predictor, coding, i, value);
			value = op_zigzag(field.size == 4 ?
						  (uint64_t)(int32_t)off_by :
						  off_by);
		}
		at = op_put_uleb(at, value);
	}
	out->count = at - out->items;
}

static struct op_error *encode_numbers(struct op_buffer *out,
				       const struct op_profile *profile,
				       enum op_table_id table,
				       const struct op_field *field)
{
	op_auto(predictor) struct op_predictor predictor = {};

	OP_TRY(op_predictor_start(&predictor, profile, field->coding));
	/* A row takes more memory than this, so it does not overflow. */
	OP_TRY(op_vector_reserve(out, op_rows_of(profile, table)->count *
					      (field->size == 4 ?
						       OP_MAX_LEB_BYTES / 2 :
						       OP_MAX_LEB_BYTES)));
	if (field->coding == OP_CODING_DELTA)
		write_numbers(out, predictor, table, *field, OP_CODING_DELTA);
	else
		write_numbers(out, predictor, table, *field, field->coding);
	return NULL;
}

static struct op_error *encode_blocks(struct op_writer *out,
				      const struct op_profile *profile,
				      enum op_table_id table,
				      const struct op_field *field)
{
	for (size_t i = 0; i < op_rows_of(profile, table)->count; i++) {
		const char *at =
			(char *)op_row_at(profile, table, i) + field->offset;

		if (field->coding == OP_CODING_BYTES)
			op_write_bytes(out, at, field->size);
		else
			write_counters(out, (const void *)at);
	}
	return out->failed ? op_error_nomem() : NULL;
}

static struct op_error *write_column(struct encoder *encoder,
				     enum op_table_id table,
				     const struct op_field *field)
{
	struct op_writer *column = &encoder->column;

	column->buffer.count = 0;
	if (field->coding == OP_CODING_BYTES ||
	    field->coding == OP_CODING_COUNTERS)
		OP_TRY(encode_blocks(column, encoder->profile, table, field));
	else
		OP_TRY(encode_numbers(&column->buffer, encoder->profile, table,
				      field));
	return store_column(encoder, &column->buffer, NUMBERS_LEVEL);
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
