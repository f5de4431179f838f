#include "libutil/op_sort.h"

#include <string.h>

/* Counting costs as much as a digit is wide, which few entries do not repay. */
enum {
	WIDE_DIGIT = 11,
	NARROW_DIGIT = 6,
	MANY_ENTRIES = 1024
};

static void sort_by_digit(const struct op_sort_entry *from,
			  struct op_sort_entry *to, size_t count, int shift,
			  size_t mask)
{
	size_t next[1 << WIDE_DIGIT];
	size_t total = 0;

	memset(next, 0, (mask + 1) * sizeof(*next));
	for (size_t i = 0; i < count; i++)
		next[from[i].key >> shift & mask]++;
	for (size_t digit = 0; digit <= mask; digit++) {
		size_t size = next[digit];

		next[digit] = total;
		total += size;
	}
	for (size_t i = 0; i < count; i++)
		to[next[from[i].key >> shift & mask]++] = from[i];
}

/* The bits in which keys differ; none if they are in order already. */
static uint64_t bits_to_sort(const struct op_sort_entry *entries, size_t count)
{
	uint64_t differing = 0;
	_Bool unsorted = 0;

	for (size_t i = 1; i < count; i++) {
		differing |= entries[i].key ^ entries[0].key;
		unsorted |= entries[i].key < entries[i - 1].key;
	}
	return unsorted ? differing : 0;
}

struct op_error *op_sort(struct op_sort_entry *entries, size_t count)
{
	uint64_t bits = bits_to_sort(entries, count);

	if (!bits)
		return NULL;
	struct op_sort_entry *spare = reallocarray(NULL, count, sizeof(*spare));
	if (!spare)
		return op_error_nomem();
	struct op_sort_entry *sorted = entries;
	uint64_t mask =
		(1U << (count < MANY_ENTRIES ? NARROW_DIGIT : WIDE_DIGIT)) - 1;

	while (bits) {
		struct op_sort_entry *to = sorted == entries ? spare : entries;
		int shift = __builtin_ctzll(bits);

		sort_by_digit(sorted, to, count, shift, mask);
		bits &= ~(mask << shift);
		sorted = to;
	}
	if (sorted != entries)
		memcpy(entries, sorted, count * sizeof(*entries));
	free(spare);
	return NULL;
}

struct op_error *op_sort_positions(const uint32_t *key, size_t stride,
				   size_t count, struct op_sort_entry **ret)
{
	*ret = calloc(count + 1, sizeof(**ret));
	if (!*ret)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		(*ret)[i] = (struct op_sort_entry){
			key[i * (stride / sizeof(*key))], i
		};
	return op_sort(*ret, count);
}

size_t op_sorted_after(const struct op_sort_entry *entries, size_t count,
		       uint64_t key)
{
	return op_count_leading(i, count, entries[i].key <= key);
}
