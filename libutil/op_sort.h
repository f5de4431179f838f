/* op_sort.h: sorting by a number, in time linear in the count. */
#ifndef OP_SORT_H
#define OP_SORT_H
#include <stdint.h>

#include "libutil/op_error.h"

struct op_sort_entry {
	uint64_t key;
	uint32_t item; /* the caller's; usually a position in another array */
} __attribute__((packed, aligned(4)));

/**
 * Sort by rising key. Equal keys keep their order, so sorting by the least
 * significant key first orders by several. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_sort(struct op_sort_entry *entries, size_t count);

/**
 * The positions of @count items, sorted by a number in each: the first's is at
 * @key, and the others' follow every @stride bytes. The caller frees *@ret,
 * also after a failure.
 */
struct op_error *op_sort_positions(const uint32_t *key, size_t stride,
				   size_t count, struct op_sort_entry **ret);

/**
 * Binary search: how many of @count items pass @test, an expression in their
 * position @at. Those that pass must come first.
 */
#define op_count_leading(at, count, test)                      \
	({                                                     \
		size_t low_ = 0;                               \
		for (size_t high_ = (count); low_ < high_;) {  \
			size_t at = low_ + (high_ - low_) / 2; \
			if (test)                              \
				low_ = (at) + 1;               \
			else                                   \
				high_ = (at);                  \
		}                                              \
		low_;                                          \
	})

/** The position of the first of the sorted @entries whose key exceeds @key. */
size_t op_sorted_after(const struct op_sort_entry *entries, size_t count,
		       uint64_t key);
#endif
