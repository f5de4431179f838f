#include <zstd.h>

#include "libop/db/op_column.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_segment.h"

enum {
	/* Few enough to stay in the first cache while each column fills them.
	 */
	BLOCK_ROWS = 256
};

struct decoder {
	struct op_reader in;
	struct op_profile *profile;
	uint32_t unwanted;
	uint64_t allowance; /* bytes that may still be allocated */
	ZSTD_DCtx *zstd;
};

static void op_drop_decoder(struct decoder *decoder)
{
	ZSTD_freeDCtx(decoder->zstd);
}

/* The columns of one table. */
struct columns {
	struct op_column items[OP_MAX_FIELDS];
	struct op_buffer bytes[OP_MAX_FIELDS];
	size_t count;
};

static void op_drop_columns(struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		op_drop_predictor(&columns->items[i].predictor);
		op_vector_clear(&columns->bytes[i]);
	}
}

static struct op_error *damaged(const char *part)
{
	return op_error_new(OP_ERROR_DATA, "its %s are damaged", part);
}

static struct op_error *allow(struct decoder *decoder, uint64_t count,
			      size_t size)
{
	if (count > decoder->allowance / size)
		return op_error_new(OP_ERROR_DATA,
				    "it claims more than the limit of %d MiB, "
				    "or of %d times its size",
				    OP_SEGMENT_LIMIT >> 20,
				    OP_SEGMENT_EXPANSION);
	decoder->allowance -= count * size;
	return NULL;
}

/* Unpack the next column into the empty @ret, or step over it if NULL. */
static struct op_error *unpack(struct decoder *decoder, struct op_buffer *ret)
{
	uint64_t size = op_read_uleb(&decoder->in);
	uint64_t stored_size = op_read_uleb(&decoder->in);
	const void *stored = op_read_bytes(&decoder->in, stored_size);

	if (decoder->in.failed || stored_size > size)
		return damaged("column sizes");
	OP_TRY(allow(decoder, size, 1));
	if (!ret)
		return NULL;
	if (stored_size == size)
		return op_buffer_append(ret, stored, size);
	OP_TRY(op_vector_reserve(ret, size));
	if (ZSTD_decompressDCtx(decoder->zstd, ret->items, size, stored,
				stored_size) != size)
		return damaged("compressed columns");
	ret->count = size;
	return NULL;
}

/* The column is laid out as a pool is, so it is unpacked straight into one. */
static struct op_error *read_strings(struct decoder *decoder)
{
	struct op_strings *pool = &decoder->profile->strings;
	uint64_t count = op_read_uleb(&decoder->in);

	OP_TRY(unpack(decoder, &pool->text));
	OP_TRY(allow(decoder, count, sizeof(*pool->starts.items)));
	OP_TRY(op_vector_reserve(&pool->starts, count));
	struct op_reader in = op_reader_of(pool->text.items, pool->text.count);

	while (pool->starts.count < count) {
		size_t start = pool->text.count - op_reader_left(&in);
		const char *text = op_read_string(&in);

		if (!text || !*text)
			return damaged("texts");
		pool->starts.items[pool->starts.count++] = start;
	}
	return op_reader_left(&in) ? damaged("texts") : NULL;
}

static struct op_error *open_column(struct decoder *decoder,
				    enum op_table_id table,
				    const struct op_field *field,
				    struct columns *columns)
{
	struct op_column *column = &columns->items[columns->count];
	struct op_buffer *bytes = &columns->bytes[columns->count++];

	column->table = table;
	column->field = field;
	column->skipped = field->dimension & decoder->unwanted;
	if (column->skipped)
		decoder->profile->merged_away |= field->dimension;
	OP_TRY(unpack(decoder, column->skipped ? NULL : bytes));
	column->in = op_reader_of(bytes->items, bytes->count);
	return op_predictor_start(&column->predictor, decoder->profile,
				  field->coding);
}

static bool fill_rows(struct columns *columns, struct op_profile *profile,
		      size_t rows)
{
	for (size_t begin = 0; begin < rows; begin += BLOCK_ROWS)
		for (size_t i = 0; i < columns->count; i++)
			if (!op_column_read(&columns->items[i], profile, begin,
					    OP_MIN(begin + BLOCK_ROWS, rows)))
				return false;
	for (size_t i = 0; i < columns->count; i++)
		if (op_reader_left(&columns->items[i].in))
			return false;
	return true;
}

static struct op_error *read_table(struct decoder *decoder,
				   enum op_table_id table)
{
	op_auto(columns) struct columns columns = {};
	uint64_t rows = op_read_uleb(&decoder->in);

	if (!rows)
		return decoder->in.failed ? damaged(op_schema[table].name) :
					    NULL;
	OP_TRY(allow(decoder, rows, op_schema[table].row_size));
	op_for_each_field (field, table)
		OP_TRY(open_column(decoder, table, field, &columns));
	OP_TRY(op_rows_allocate(decoder->profile, table, rows));
	if (!fill_rows(&columns, decoder->profile, rows))
		return damaged(op_schema[table].name);
	return NULL;
}

/* What no single column can tell. */
static struct op_error *check_whole(const struct op_profile *profile,
				    uint64_t samples)
{
	op_for_each (frame, &profile->frames) {
		uint32_t function = frame->key.function;

		if (function != OP_NONE &&
		    profile->functions.items[function].key.image !=
			    frame->key.image)
			return damaged("frames");
	}
	op_for_each (count, &profile->counts)
		if (__builtin_sub_overflow(samples, count->samples, &samples))
			return damaged("counts");
	return samples ? damaged("counts") : NULL;
}

static struct op_error *open_segment(const struct op_buffer *file,
				     struct op_reader *in,
				     struct op_segment_label *label)
{
	OP_TRY(op_envelope_open(file, OP_SEGMENT_MAGIC, in));
	const void *session = op_read_bytes(in, sizeof(label->session));

	label->first_flush = op_read_uleb(in);
	label->last_flush = op_read_uleb(in);
	label->samples = op_read_uleb(in);
	if (in->failed || label->first_flush > label->last_flush)
		return damaged("flush numbers");
	memcpy(label->session, session, sizeof(label->session));
	return NULL;
}

struct op_error *op_segment_decode(const struct op_buffer *file,
				   uint32_t unwanted,
				   struct op_segment_label *label,
				   struct op_profile *ret)
{
	uint64_t allowance = (uint64_t)file->count * OP_SEGMENT_EXPANSION;
	op_auto(decoder) struct decoder decoder = {
		.profile = ret,
		.unwanted = unwanted,
		.allowance = OP_MIN(allowance, OP_SEGMENT_LIMIT),
		.zstd = ZSTD_createDCtx(),
	};

	if (!decoder.zstd)
		return op_error_nomem();
	OP_TRY(open_segment(file, &decoder.in, label));
	ret->resolution = (int64_t)op_read_uleb(&decoder.in);
	ret->merged_away = op_read_uleb(&decoder.in);
	if (ret->resolution < 0)
		return damaged("times");
	OP_TRY(read_strings(&decoder));
	for (int table = 0; table < OP_TABLES; table++)
		OP_TRY(read_table(&decoder, table));
	return check_whole(ret, label->samples);
}
