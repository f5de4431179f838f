/* op_vector.h: a typed, growing array. A zeroed one is empty. */
#ifndef OP_VECTOR_H
#define OP_VECTOR_H
#include <stddef.h>

#include "libutil/op_error.h"

#define OP_VECTOR(type)                 \
	struct {                        \
		typeof(type) *items;    \
		size_t count, capacity; \
	}

/** Name a vector type, so that functions can take it. */
#define OP_DEFINE_VECTOR(name, type)    \
	struct name {                   \
		typeof(type) *items;    \
		size_t count, capacity; \
	}

OP_DEFINE_VECTOR(op_buffer, unsigned char);

/** Make room for @extra more items. Pointers to items may go stale. */
#define op_vector_reserve(v, extra)                                      \
	((v)->capacity - (v)->count >= (size_t)(extra) ?                 \
		 NULL :                                                  \
		 op_vector_grow(&(v)->items, &(v)->capacity, (v)->count, \
				(extra), sizeof(typeof(*(v)->items))))

/** Append one item. Fails only with OP_ERROR_NOMEM. */
#define op_vector_push(v, ...)                                    \
	({                                                        \
		struct op_error *push_ = op_vector_reserve(v, 1); \
		if (!push_) {                                     \
			(v)->items[(v)->count] = (__VA_ARGS__);   \
			(v)->count++;                             \
		}                                                 \
		push_;                                            \
	})

/** Free the array, not what its items point to, and leave it empty. */
#define op_vector_clear(v) \
	(free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

/** Visit a vector's or table's items by pointer. It must not grow meanwhile. */
#define op_for_each(item, v)                         \
	for (typeof(*(v)->items) *item = (v)->items; \
	     (size_t)(item - (v)->items) < (v)->count; item++)

#define op_vector_sort(v, compare)                                      \
	((v)->count > 1 ? qsort((v)->items, (v)->count,                 \
				sizeof(typeof(*(v)->items)), compare) : \
			  (void)0)

/* op_auto(vector) guards any vector, since its array comes first. */
#define op_drop_vector op_drop_free

struct op_error *op_buffer_append(struct op_buffer *buffer, const void *data,
				  size_t size);

/* The slow half of op_vector_reserve(); @items is the array pointer's address.
 */
struct op_error *op_vector_grow(void *items, size_t *capacity, size_t count,
				size_t extra, size_t item_size);
#endif
