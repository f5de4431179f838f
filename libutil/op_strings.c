#include "libutil/op_strings.h"

#include <xxhash.h>

static uint32_t hash_text(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

static bool catch_up(struct op_strings *pool)
{
	struct op_index *index = &pool->index;

	if (!op_index_reserve(index, pool->starts.count + 1))
		return false;
	while (index->count < pool->starts.count)
		op_index_add(index,
			     hash_text(op_strings_get(pool, index->count + 1)));
	return true;
}

static op_string find(const struct op_strings *pool, const char *text,
		      uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		const struct op_slot *slot =
			&pool->index.slots[at & (pool->index.size - 1)];

		if (!slot->item ||
		    (slot->hash == hash &&
		     !strcmp(op_strings_get(pool, slot->item), text)))
			return slot->item;
	}
}

struct op_error *op_strings_append(struct op_strings *pool, const char *text,
				   size_t length, op_string *ret)
{
	if (!length) {
		*ret = 0;
		return NULL;
	}
	if (length >= UINT32_MAX - pool->text.count)
		return op_error_nomem();
	OP_TRY(op_vector_reserve(&pool->text, length + 1));
	OP_TRY(op_vector_push(&pool->starts, pool->text.count));
	*(char *)mempcpy(pool->text.items + pool->text.count, text, length) = 0;
	pool->text.count += length + 1;
	*ret = pool->starts.count;
	return NULL;
}

struct op_error *op_strings_intern(struct op_strings *pool, const char *text,
				   op_string *ret)
{
	if (!text || !*text) {
		*ret = 0;
		return NULL;
	}
	if (!catch_up(pool))
		return op_error_nomem();
	uint32_t hash = hash_text(text);
	op_string found = find(pool, text, hash);

	if (!found) {
		OP_TRY(op_strings_append(pool, text, strlen(text), &found));
		op_index_add(&pool->index, hash);
	}
	*ret = found;
	return NULL;
}

void op_strings_clear(struct op_strings *pool)
{
	op_vector_clear(&pool->text);
	op_vector_clear(&pool->starts);
	op_index_clear(&pool->index);
}
