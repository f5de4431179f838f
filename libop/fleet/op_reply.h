/*
 * op_reply.h: ClickHouse's RowBinary format. Numbers are little-endian, for
 * op_read_uint() and op_write_uint(); strings and arrays follow their length in
 * LEB128.
 *
 * Types are one character a column: 1, 2, 4 or 8 for a number of that many
 * bytes, g for 16 bytes, s for a String, and [ before any of them for an Array.
 * Spaces are ignored.
 */
#ifndef OP_REPLY_H
#define OP_REPLY_H
#include "libutil/op_bytes.h"
#include "libutil/op_strings.h"

/*
 * Each row of a reply starts with this byte. A server that fails after status
 * 200 appends its message to the rows, and no message starts with it.
 */
#define OP_ROW_MARK 254

/** A zeroed one is empty. */
struct op_reply {
	struct op_buffer bytes;
	size_t rows;
	struct op_reader reader; /* read each column of a row from here */
	struct op_buffer text; /* the last of op_reply_text() */
};

/**
 * Check that the bytes hold whole rows of @types and nothing else, count them
 * and go before the first. Otherwise return false, with the reader at the start
 * of what is no row.
 */
bool op_reply_start(struct op_reply *reply, const char *types);

/** Go to the next row, once all columns of this one have been read. */
static inline bool op_reply_next(struct op_reply *reply)
{
	return op_reader_left(&reply->reader) &&
	       op_read_uint(&reply->reader, 1) == OP_ROW_MARK;
}

/** Step over columns of these @types. */
void op_reply_skip(struct op_reply *reply, const char *types);

static inline uint64_t op_reply_uint(struct op_reply *reply, size_t size)
{
	return op_read_uint(&reply->reader, size);
}

/** Step over an Array of numbers of @size bytes, and return a reader of them.
 */
static inline struct op_reader op_reply_array(struct op_reply *reply,
					      size_t size)
{
	uint64_t bytes = op_read_uleb(&reply->reader) * size;
	const void *start = op_read_bytes(&reply->reader, bytes);

	return op_reader_of(start, start ? bytes : 0);
}

/** Read a String up to its first NUL. *@ret is valid until the next call. */
struct op_error *op_reply_text(struct op_reply *reply, const char **ret);
/** The same, into @pool. */
struct op_error *op_reply_intern(struct op_reply *reply,
				 struct op_strings *pool, op_string *ret);

void op_reply_clear(struct op_reply *reply);
#define op_drop_reply op_reply_clear

/** Write a String. */
static inline void op_write_row_text(struct op_writer *writer, const char *text)
{
	size_t length = strlen(text);

	op_write_uleb(writer, length);
	op_write_bytes(writer, text, length);
}
#endif
