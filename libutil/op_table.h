/*
 * op_table.h: a hash table whose items lie in one array, in the order in which
 * they were added, so that a position can stand for an item.
 *
 * An item is a struct whose first member, "key", has no padding and a size
 * that is a multiple of four. A zeroed table is empty. A table is also a
 * vector: items pushed onto it are indexed at the next look-up, so one that is
 * only filled and read never pays for hashing.
 */
#ifndef OP_TABLE_H
#define OP_TABLE_H
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "libutil/op_vector.h"

/** The position of no item. */
#define OP_NONE UINT32_MAX

struct op_slot {
	uint32_t hash;
	uint32_t item; /* position plus one; 0 in a free slot */
};

/** Open addressing from hashes to the positions 0 .. count - 1. */
struct op_index {
	struct op_slot *slots;
	uint32_t size, count; /* size is 0 or a power of two */
};

#define OP_TABLE(type)                  \
	struct {                        \
		typeof(type) *items;    \
		size_t count, capacity; \
		struct op_index index;  \
	}

/** The item whose key equals *@k, or NULL. */
#define op_table_find(t, k)                                                   \
	({                                                                    \
		const typeof((t)->items->key) *find_ = (k);                   \
		(typeof((t)->items))op_table_lookup(OP_TABLE_VIEW(t), find_); \
	})

/**
 * Set *@position to that of the item with the key of *@item, which is copied
 * in if there is none; the table's count then grows. Fails only with
 * OP_ERROR_NOMEM.
 */
#define op_table_intern(t, item, position)                                     \
	({                                                                     \
		const typeof(*(t)->items) *intern_ = (item);                   \
		struct op_error *interned_ = op_vector_reserve(t, 1);          \
		if (!interned_)                                                \
			interned_ = op_table_insert(OP_TABLE_VIEW(t), intern_, \
						    position);                 \
		interned_;                                                     \
	})

/** Remove *@item, which lies in the table. The last item takes its place. */
#define op_table_remove(t, item) op_table_erase(OP_TABLE_VIEW(t), (item))

/** Call this after reordering items, or changing keys or count, by hand. */
#define op_table_reindex(t) op_index_clear(&(t)->index)

#define op_table_clear(t) (op_table_reindex(t), op_vector_clear(t))

/* The rest serves the macros above, and op_strings. */

struct op_table_view {
	char *items;
	size_t *count;
	struct op_index *index;
	size_t item_size, key_size;
};

#define OP_TABLE_VIEW(t)                                                       \
	((struct op_table_view){ (char *)(t)->items, &(t)->count, &(t)->index, \
				 sizeof(*(t)->items),                          \
				 sizeof(typeof((t)->items->key)) })

/** Make room for @count positions in all. False without memory. */
bool op_index_reserve(struct op_index *index, size_t count);
/** Index the next position. There must be room. */
void op_index_add(struct op_index *index, uint32_t hash);
void op_index_clear(struct op_index *index);

bool op_table_catch_up(struct op_table_view table);
void *op_table_scan(struct op_table_view table, const void *key);
void op_table_erase(struct op_table_view table, void *item);

OP_INLINE uint32_t op_hash_key(const void *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;

		memcpy(&word, (const char *)key + at, size - at < 8 ? 4 : 8);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return (hash * 0x9e3779b97f4a7c15ULL) >> 32;
}

/* The slot that holds @key, or else the free one where it belongs. */
OP_INLINE struct op_slot *op_table_probe(struct op_table_view table,
					 const void *key, uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		struct op_slot *slot =
			&table.index->slots[at & (table.index->size - 1)];

		if (!slot->item ||
		    (slot->hash == hash &&
		     !memcmp(table.items + (slot->item - 1) * table.item_size,
			     key, table.key_size)))
			return slot;
	}
}

/* Whether every item is indexed, with room for one more. */
OP_INLINE bool op_table_ready(struct op_table_view table)
{
	return (table.index->count == *table.count &&
		*table.count < table.index->size / 2) ||
	       op_table_catch_up(table);
}

OP_INLINE void *op_table_lookup(struct op_table_view table, const void *key)
{
	if (!*table.count)
		return NULL;
	if (!op_table_ready(table))
		return op_table_scan(table, key);
	uint32_t hash = op_hash_key(key, table.key_size);
	uint32_t item = op_table_probe(table, key, hash)->item;

	return item ? table.items + (item - 1) * table.item_size : NULL;
}

OP_INLINE struct op_error *op_table_insert(struct op_table_view table,
					   const void *item, uint32_t *position)
{
	if (!op_table_ready(table))
		return op_error_nomem();
	uint32_t hash = op_hash_key(item, table.key_size);
	struct op_slot *slot = op_table_probe(table, item, hash);

	if (!slot->item) {
		memcpy(table.items + *table.count * table.item_size, item,
		       table.item_size);
		*slot = (struct op_slot){ hash, ++table.index->count };
		++*table.count;
	}
	*position = slot->item - 1;
	return NULL;
}
#endif
