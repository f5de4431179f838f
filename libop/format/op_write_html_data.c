/*
 * A zlib stream of tables. Each is its name, its column names, its count of
 * rows, and for each column a size in bytes and the cells. Texts end with a
 * NUL, numbers are LEB128, and reals are little-endian floats.
 */
#include "libop/format/op_write_html_data.h"

#define ZLIB_CONST
#include <zlib.h>

#include "libutil/op_progress.h"
#include "libutil/op_text.h"

enum {
	PIECE = 3 << 14, /* whole groups of base64 */
	LONGEST_INPUT = 1 << 20, /* between two reports of progress */
};

struct op_html_table {
	struct op_html_table *next;
	const char *name, *column_names;
	size_t column_count, column, rows;
	struct op_writer columns[];
};

void op_html_data_clear(struct op_html_data *data)
{
	while (data->tables) {
		struct op_html_table *table = data->tables;

		data->tables = table->next;
		for (size_t i = 0; i < table->column_count; i++)
			op_vector_clear(&table->columns[i].buffer);
		free(table);
	}
}

struct op_html_table *op_html_table(struct op_html_data *data, const char *name,
				    const char *columns)
{
	size_t count = 1;

	for (const char *at = columns; *at; at++)
		count += *at == ' ';
	struct op_html_table *table =
		calloc(1, sizeof(*table) + count * sizeof(*table->columns));

	if (!table) {
		data->failed = true;
		return NULL;
	}
	table->next = data->tables;
	table->name = name;
	table->column_names = columns;
	table->column_count = count;
	return data->tables = table;
}

static struct op_writer *next_cell(struct op_html_table *table)
{
	struct op_writer *column = &table->columns[table->column++];

	if (table->column == table->column_count) {
		table->column = 0;
		table->rows++;
	}
	return column;
}

void op_html_number(struct op_html_table *table, uint64_t number)
{
	if (table)
		op_write_uleb(next_cell(table), number);
}

void op_html_real(struct op_html_table *table, double real)
{
	union {
		float value;
		uint32_t bits;
	} cell = { (float)real };

	if (table)
		op_write_uint(next_cell(table), cell.bits, sizeof(cell));
}

static void write_string(struct op_writer *writer, const char *text)
{
	op_write_bytes(writer, text, strlen(text) + 1);
}

static void write_escaped(struct op_writer *writer, const char *text)
{
	op_auto(free) char *escaped = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&escaped, &size);

	if (out)
		op_write_printable(out, text);
	if (!out || (ferror(out) | fclose(out)))
		writer->failed = true;
	else
		write_string(writer, escaped);
}

void op_html_text(struct op_html_table *table, const char *text)
{
	const unsigned char *at = (const unsigned char *)text;

	if (!table)
		return;
	while (*at >= ' ' && *at < 0x7f)
		at++;
	(*at ? write_escaped : write_string)(next_cell(table), text);
}

static void write_base64(FILE *out, const unsigned char *bytes, size_t size)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = OP_MIN(size - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < count ? bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(
				i <= count ?
					digits[group >> (18 - 6 * i) & 63] :
					'=',
				out);
	}
}

struct packer {
	FILE *out;
	z_stream stream;
	struct op_progress progress;
	unsigned char piece[PIECE];
};

/* Compress the stream's input, and write each piece that fills up. */
static void drain(struct packer *packer, int flush)
{
	z_stream *stream = &packer->stream;

	for (;;) {
		deflate(stream, flush);
		if (stream->avail_out)
			return;
		write_base64(packer->out, packer->piece, PIECE);
		stream->next_out = packer->piece;
		stream->avail_out = PIECE;
	}
}

static void pack(struct packer *packer, const struct op_buffer *buffer)
{
	for (size_t at = 0; at < buffer->count; at += LONGEST_INPUT) {
		packer->stream.next_in = buffer->items + at;
		packer->stream.avail_in =
			OP_MIN(buffer->count - at, LONGEST_INPUT);
		drain(packer, Z_NO_FLUSH);
		op_progress_update(&packer->progress, packer->stream.total_in);
	}
}

static bool pack_table(struct packer *packer, const struct op_html_table *table)
{
	struct op_writer head = {};
	bool failed = false;

	write_string(&head, table->name);
	write_string(&head, table->column_names);
	op_write_uleb(&head, table->rows);
	for (size_t i = 0; i < table->column_count; i++) {
		op_write_uleb(&head, table->columns[i].buffer.count);
		pack(packer, &head.buffer);
		pack(packer, &table->columns[i].buffer);
		head.buffer.count = 0;
		failed |= table->columns[i].failed;
	}
	op_vector_clear(&head.buffer);
	return !failed && !head.failed;
}

static uint64_t size_of(const struct op_html_data *data)
{
	uint64_t size = 0;

	for (struct op_html_table *at = data->tables; at; at = at->next)
		for (size_t i = 0; i < at->column_count; i++)
			size += at->columns[i].buffer.count;
	return size;
}

struct op_error *op_html_data_write(FILE *out, const struct op_html_data *data)
{
	struct packer packer = { .out = out };
	bool whole = true;

	if (data->failed || deflateInit(&packer.stream, Z_BEST_SPEED) != Z_OK)
		return op_error_nomem();
	packer.stream.next_out = packer.piece;
	packer.stream.avail_out = PIECE;
	packer.progress = op_progress_begin("Writing the page", size_of(data));
	for (struct op_html_table *at = data->tables; at; at = at->next)
		whole &= pack_table(&packer, at);
	drain(&packer, Z_FINISH);
	write_base64(out, packer.piece, PIECE - packer.stream.avail_out);
	deflateEnd(&packer.stream);
	op_progress_end(&packer.progress);
	return whole ? NULL : op_error_nomem();
}
