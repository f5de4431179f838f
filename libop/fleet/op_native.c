#include "libop/fleet/op_native.h"

#include <zstd.h>

enum {
	/* ClickHouse's frame: a checksum, a method, and two sizes. */
	CHECKSUM_BYTES = 16,
	FRAME_HEADER_BYTES = CHECKSUM_BYTES + 9,
	METHOD_ZSTD = 0x90,
	LARGEST_BLOCK = 1 << 29,
	/* A column of this size is worth an entropy code of its own. */
	OWN_CODE_BYTES = 512,
	LEVEL = 12,
	WINDOW_LOG = 23,
	HASH_LOG = 20,
};

/*
 * Old servers take no zstd but in these frames. Their checksum is a variant of
 * CityHash that no library has, so zstd's own stands in for it.
 */
#define PACKING \
	"decompress=1&http_native_compression_disable_checksumming_on_decompress=1"

static void learn_type(struct op_native_column *column, const char *type)
{
	for (; op_starts_with(type, "Array("); type += strlen("Array("))
		column->depth++;
	if (op_starts_with(type, "Date"))
		column->width = op_starts_with(type, "DateTime") ? 4 : 2;
	else if (strstr(type, "Int"))
		column->width = strtoul(strstr(type, "Int") + 3, NULL, 10) / 8;
}

struct op_native_column *op_native_next(struct op_native *block)
{
	struct op_native_column *column = &block->columns[block->next];

	if (!block->rows)
		learn_type(column, block->layout[block->next].type);
	if (!block->layout[++block->next].name) {
		block->next = 0;
		block->rows++;
	}
	return column;
}

void op_native_put_bytes(struct op_native_column *column, const void *data,
			 size_t size)
{
	op_write_uleb(&column->values, size);
	op_write_bytes(&column->values, data, size);
	column->count++;
}

void op_native_close(struct op_native_column *column, unsigned depth)
{
	uint64_t end = depth + 1 < column->depth ?
			       column->ends[depth + 1].buffer.count / 8 :
			       column->count;

	op_write_uint(&column->ends[depth], end, 8);
}

size_t op_native_bytes(const struct op_native *block)
{
	size_t bytes = 0;

	for (size_t i = 0; block->layout[i].name; i++)
		bytes += block->columns[i].values.buffer.count;
	return bytes;
}

void op_native_clear(struct op_native *block)
{
	for (size_t i = 0; i < OP_NATIVE_COLUMNS; i++) {
		for (int depth = 0; depth < OP_NATIVE_DEPTH; depth++)
			free(block->columns[i].ends[depth].buffer.items);
		free(block->columns[i].values.buffer.items);
	}
	*block = (struct op_native){ .layout = block->layout };
}

struct packing {
	ZSTD_CCtx *zstd;
	struct op_writer frame;
	struct op_writer heading; /* of the block or a column, not yet packed */
	uint64_t size; /* before packing */
};

static void op_drop_packing(struct packing *packing)
{
	ZSTD_freeCCtx(packing->zstd);
	free(packing->frame.buffer.items);
	free(packing->heading.buffer.items);
}

static struct op_error *feed(struct packing *packing,
			     const struct op_writer *data,
			     ZSTD_EndDirective end)
{
	struct op_buffer *frame = &packing->frame.buffer;
	ZSTD_inBuffer in = { data->buffer.items, data->buffer.count, 0 };
	size_t left = 0;

	if (data->failed)
		return op_error_nomem();
	packing->size += in.size;
	do {
		OP_TRY(op_vector_reserve(frame, ZSTD_CStreamOutSize()));
		ZSTD_outBuffer out = { frame->items, frame->capacity,
				       frame->count };

		left = ZSTD_compressStream2(packing->zstd, &out, &in, end);
		if (ZSTD_isError(left))
			return op_error_nomem();
		frame->count = out.pos;
	} while (in.pos < in.size || (left && end != ZSTD_e_continue));
	return NULL;
}

static struct op_error *pack_column(struct packing *packing,
				    const struct op_fleet_column *declared,
				    const struct op_native_column *column)
{
	bool is_large = column->values.buffer.count >= OWN_CODE_BYTES;

	op_write_row_text(&packing->heading, declared->name);
	op_write_row_text(&packing->heading, declared->type);
	OP_TRY(feed(packing, &packing->heading, ZSTD_e_continue));
	packing->heading.buffer.count = 0;
	for (unsigned depth = 0; depth < column->depth; depth++)
		OP_TRY(feed(packing, &column->ends[depth], ZSTD_e_continue));
	return feed(packing, &column->values,
		    is_large ? ZSTD_e_flush : ZSTD_e_continue);
}

static struct op_error *finish_frame(struct packing *packing)
{
	OP_TRY(feed(packing, &packing->heading, ZSTD_e_end));
	if (packing->frame.failed)
		return op_error_nomem();
	if (packing->size > LARGEST_BLOCK)
		return op_error_new(OP_ERROR_DATA,
				    "an insert holds at most 512 MiB");
	struct op_buffer *frame = &packing->frame.buffer;
	uint32_t sizes[] = { htole32(frame->count - CHECKSUM_BYTES),
			     htole32(packing->size) };

	frame->items[CHECKSUM_BYTES] = METHOD_ZSTD;
	memcpy(frame->items + CHECKSUM_BYTES + 1, sizes, sizeof(sizes));
	return NULL;
}

static struct op_error *pack(struct packing *packing,
			     const struct op_native *block)
{
	static const unsigned char header[FRAME_HEADER_BYTES];
	size_t count = 0;

	packing->zstd = ZSTD_createCCtx();
	if (!packing->zstd)
		return op_error_nomem();
	ZSTD_CCtx_setParameter(packing->zstd, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(packing->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(packing->zstd, ZSTD_c_hashLog, HASH_LOG);
	ZSTD_CCtx_setParameter(packing->zstd, ZSTD_c_chainLog, HASH_LOG);
	ZSTD_CCtx_setParameter(packing->zstd, ZSTD_c_checksumFlag, 1);
	op_write_bytes(&packing->frame, header, sizeof(header));
	while (block->layout[count].name)
		count++;
	op_write_uleb(&packing->heading, count);
	op_write_uleb(&packing->heading, block->rows);
	for (size_t i = 0; i < count; i++)
		OP_TRY(pack_column(packing, &block->layout[i],
				   &block->columns[i]));
	return finish_frame(packing);
}

static void name_columns(struct op_sql *sql,
			 const struct op_fleet_column *layout)
{
	for (const struct op_fleet_column *at = layout; at->name; at++)
		op_sql_add(sql, "%c%s", at == layout ? '(' : ',', at->name);
	op_sql_add(sql, ") ");
}

struct op_error *op_native_insert(struct op_native *block,
				  struct op_clickhouse *server,
				  struct op_native_target target)
{
	op_auto(packing) struct packing packing = {};
	op_auto(sql) struct op_sql sql = {};

	if (!block->rows)
		return NULL;
	op_sql_add(&sql, "INSERT INTO %s.%s ", op_clickhouse_database(server),
		   target.table);
	if (target.with_defaults)
		name_columns(&sql, block->layout);
	op_sql_add(&sql, "FORMAT Native");
	OP_TRY(op_sql_check(&sql));
	OP_TRY(pack(&packing, block));
	op_native_clear(block);
	ZSTD_freeCCtx(op_take(&packing.zstd));
	return op_clickhouse_insert(
		server, &(struct op_insert){ .statement = op_sql_text(&sql),
					     .body = &packing.frame,
					     .packing = PACKING,
					     .repeatable = target.repeatable });
}
