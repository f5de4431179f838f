#include "libutil/op_bytes.h"

uint64_t op_read_long_uleb(struct op_reader *reader)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && reader->at != reader->end;
	     shift += 7) {
		unsigned char byte = *reader->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	op_reader_fail(reader);
	return 0;
}

const char *op_read_string(struct op_reader *reader)
{
	size_t left = op_reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->at, left) : 0;

	return op_read_bytes(reader, length + 1);
}

void op_write_bytes(struct op_writer *writer, const void *data, size_t size)
{
	if (op_failed(op_buffer_append(&writer->buffer, data, size)))
		writer->failed = true;
}

void op_write_uint(struct op_writer *writer, uint64_t value, size_t size)
{
	value = htole64(value);
	op_write_bytes(writer, &value, size);
}

void op_write_uleb(struct op_writer *writer, uint64_t value)
{
	struct op_buffer *buffer = &writer->buffer;
	struct op_error *err = op_vector_reserve(buffer, OP_MAX_LEB_BYTES);

	if (err) {
		writer->failed = op_failed(err);
		return;
	}
	buffer->count = op_put_uleb(buffer->items + buffer->count, value) -
			buffer->items;
}
