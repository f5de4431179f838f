/*
 * op_bytes.h: little-endian numbers and LEB128, read within bounds and written
 * to a buffer. Failure is sticky, so one check can follow many calls.
 */
#ifndef OP_BYTES_H
#define OP_BYTES_H
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "libutil/op_vector.h"

/** After a read past the end, failed is set and every read gives 0 or NULL. */
struct op_reader {
	const unsigned char *at, *end;
	bool failed;
};

static inline struct op_reader op_reader_of(const void *data, size_t size)
{
	const unsigned char *start = data;

	return (struct op_reader){ start, size ? start + size : start, false };
}

static inline size_t op_reader_left(const struct op_reader *reader)
{
	return reader->end - reader->at;
}

static inline void op_reader_fail(struct op_reader *reader)
{
	reader->failed = true;
	reader->at = reader->end;
}

/** Step over @size bytes and return where they start. */
static inline const void *op_read_bytes(struct op_reader *reader, uint64_t size)
{
	if (size > op_reader_left(reader)) {
		op_reader_fail(reader);
		return NULL;
	}
	const unsigned char *start = reader->at;

	/* An empty reader may be at NULL, to which not even 0 may be added. */
	reader->at = size ? start + size : start;
	return start;
}

/** An unsigned number of @size bytes, 1 to 8. */
static inline uint64_t op_read_uint(struct op_reader *reader, size_t size)
{
	const void *bytes = op_read_bytes(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

uint64_t op_read_long_uleb(struct op_reader *reader);

static inline uint64_t op_read_uleb(struct op_reader *reader)
{
	if (reader->at != reader->end && *reader->at < 0x80)
		return *reader->at++;
	return op_read_long_uleb(reader);
}

/** A text whose NUL lies within bounds. */
const char *op_read_string(struct op_reader *reader);

/** After memory runs out, failed is set. The user frees buffer. */
struct op_writer {
	struct op_buffer buffer;
	bool failed;
};

void op_write_bytes(struct op_writer *writer, const void *data, size_t size);
void op_write_uint(struct op_writer *writer, uint64_t value, size_t size);
void op_write_uleb(struct op_writer *writer, uint64_t value);

enum {
	OP_MAX_LEB_BYTES = 10
};

/** The same, where there is known to be room. Returns its end. */
static inline unsigned char *op_put_uleb(unsigned char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

/** Map differences near zero, of either sign, to small numbers and back. */
static inline uint64_t op_zigzag(uint64_t difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t op_unzigzag(uint64_t value)
{
	return (value >> 1) ^ -(value & 1);
}
#endif
