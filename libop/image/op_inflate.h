/* op_inflate.h: a whole zlib stream at once. Any thread may call this. */
#ifndef OP_INFLATE_H
#define OP_INFLATE_H
#include <stdbool.h>
#include <stddef.h>

/** False unless @packed is intact and gives exactly @size bytes. */
bool op_inflate(const void *packed, size_t packed_size, void *data,
		size_t size);
#endif
