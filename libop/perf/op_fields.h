/* op_fields.h: a bounded reader for numbers in either byte order. */
#ifndef OP_FIELDS_H
#define OP_FIELDS_H
#include "libutil/op_bytes.h"

struct op_fields {
	struct op_reader bytes;
	bool big_endian;
};

static inline struct op_fields op_fields_of(const void *data, size_t size,
					    bool big_endian)
{
	return (struct op_fields){ op_reader_of(data, size), big_endian };
}

/** An unsigned number of @size bytes, 1 to 8; 0 past the end. */
static inline uint64_t op_field(struct op_fields *in, size_t size)
{
	uint64_t value = op_read_uint(&in->bytes, size);

	return in->big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) :
				value;
}

static inline uint32_t op_field32(struct op_fields *in)
{
	return op_field(in, 4);
}

static inline uint64_t op_field64(struct op_fields *in)
{
	return op_field(in, 8);
}

/** Step over @count items of @size bytes, and return a reader for them. */
static inline struct op_fields op_fields_take(struct op_fields *in,
					      uint64_t count, uint32_t size)
{
	uint64_t total = count > UINT32_MAX ? UINT64_MAX : count * size;
	const void *start = op_read_bytes(&in->bytes, total);

	return op_fields_of(start, start ? total : 0, in->big_endian);
}
#endif
