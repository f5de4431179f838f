#include "libutil/op_table.h"

static void place(struct op_slot *slots, uint32_t size, struct op_slot slot)
{
	uint32_t at = slot.hash & (size - 1);

	while (slots[at].item)
		at = (at + 1) & (size - 1);
	slots[at] = slot;
}

bool op_index_reserve(struct op_index *index, size_t count)
{
	uint32_t size = index->size ? index->size : 16;

	if (count > 1U << 30)
		return false;
	while (size / 2 < count)
		size *= 2;
	if (size == index->size)
		return true;
	struct op_slot *slots = calloc(size, sizeof(*slots));
	if (!slots)
		return false;
	for (uint32_t i = 0; i < index->size; i++)
		if (index->slots[i].item)
			place(slots, size, index->slots[i]);
	free(index->slots);
	index->slots = slots;
	index->size = size;
	return true;
}

void op_index_add(struct op_index *index, uint32_t hash)
{
	place(index->slots, index->size,
	      (struct op_slot){ hash, ++index->count });
}

void op_index_clear(struct op_index *index)
{
	free(index->slots);
	*index = (struct op_index){};
}

static char *item_at(struct op_table_view table, size_t position)
{
	return table.items + position * table.item_size;
}

static uint32_t hash_at(struct op_table_view table, size_t position)
{
	return op_hash_key(item_at(table, position), table.key_size);
}

bool op_table_catch_up(struct op_table_view table)
{
	if (!op_index_reserve(table.index, *table.count + 1))
		return false;
	while (table.index->count < *table.count)
		op_index_add(table.index, hash_at(table, table.index->count));
	return true;
}

/* A look-up cannot report failure, so without memory it is merely slow. */
void *op_table_scan(struct op_table_view table, const void *key)
{
	for (size_t i = 0; i < *table.count; i++)
		if (!memcmp(item_at(table, i), key, table.key_size))
			return item_at(table, i);
	return NULL;
}

static uint32_t slot_of(struct op_table_view table, size_t position)
{
	uint32_t mask = table.index->size - 1;
	uint32_t at = hash_at(table, position) & mask;

	while (table.index->slots[at].item != position + 1)
		at = (at + 1) & mask;
	return at;
}

/* Moves later slots back, so that no probe ends early at the hole. */
static void free_slot(struct op_index *index, uint32_t hole)
{
	uint32_t mask = index->size - 1;

	for (uint32_t at = (hole + 1) & mask; index->slots[at].item;
	     at = (at + 1) & mask) {
		uint32_t from_home = (at - index->slots[at].hash) & mask;

		if (from_home >= ((at - hole) & mask)) {
			index->slots[hole] = index->slots[at];
			hole = at;
		}
	}
	index->slots[hole].item = 0;
	index->count--;
}

void op_table_erase(struct op_table_view table, void *item)
{
	size_t position = ((char *)item - table.items) / table.item_size;
	size_t last = *table.count - 1;

	if (table.index->count == *table.count) {
		free_slot(table.index, slot_of(table, position));
		if (position != last)
			table.index->slots[slot_of(table, last)].item =
				position + 1;
	} else {
		op_index_clear(table.index);
	}
	memmove(item, item_at(table, last), table.item_size);
	*table.count = last;
}
