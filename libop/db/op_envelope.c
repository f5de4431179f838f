#include "libop/db/op_envelope.h"

#include <xxhash.h>

void op_envelope_begin(struct op_writer *out, const char *magic)
{
	op_write_bytes(out, magic, OP_MAGIC_BYTES);
	op_write_uint(out, OP_FORMAT_VERSION, 4);
}

struct op_error *op_envelope_end(struct op_writer *out)
{
	op_write_uint(out, XXH3_64bits(out->buffer.items, out->buffer.count),
		      OP_CHECKSUM_BYTES);
	return out->failed ? op_error_nomem() : NULL;
}

static struct op_error *other_version(uint32_t version)
{
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "it has format version %u, and this " PACKAGE_NAME
			     " reads version %d",
			     version, OP_FORMAT_VERSION),
		"use the %s " PACKAGE_NAME " that recorded it",
		version > OP_FORMAT_VERSION ? "newer" : "older");
}

struct op_error *op_envelope_open(const struct op_buffer *file,
				  const char *magic, struct op_reader *ret)
{
	if (file->count < OP_MAGIC_BYTES + 4 + OP_CHECKSUM_BYTES)
		return op_error_new(OP_ERROR_DATA, "it is cut short");
	size_t size = file->count - OP_CHECKSUM_BYTES;
	struct op_reader in = op_reader_of(file->items, size);
	struct op_reader end = op_reader_of(in.end, OP_CHECKSUM_BYTES);

	if (memcmp(file->items, magic, OP_MAGIC_BYTES) != 0)
		return op_error_new(OP_ERROR_DATA, "its magic number is wrong");
	if (op_read_uint(&end, OP_CHECKSUM_BYTES) != XXH3_64bits(in.at, size))
		return op_error_new(OP_ERROR_DATA, "its checksum is wrong");
	op_read_bytes(&in, OP_MAGIC_BYTES);
	uint32_t version = op_read_uint(&in, 4);

	if (version != OP_FORMAT_VERSION)
		return other_version(version);
	*ret = in;
	return NULL;
}
