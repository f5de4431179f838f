#include "libutil/op_vector.h"

#include <string.h>

struct op_error *op_vector_grow(void *items, size_t *capacity, size_t count,
				size_t extra, size_t item_size)
{
	size_t wanted;
	void *array;

	if (__builtin_add_overflow(count, extra, &wanted))
		return op_error_nomem();
	wanted = OP_MAX(wanted, *capacity + *capacity / 2 + 8);
	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, wanted, item_size);
	if (!array)
		return op_error_nomem();
	memcpy(items, &array, sizeof(array));
	*capacity = wanted;
	return NULL;
}

struct op_error *op_buffer_append(struct op_buffer *buffer, const void *data,
				  size_t size)
{
	if (!size)
		return NULL;
	OP_TRY(op_vector_reserve(buffer, size));
	memcpy(buffer->items + buffer->count, data, size);
	buffer->count += size;
	return NULL;
}
