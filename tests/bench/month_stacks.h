/*
 * month_stacks.h: a fixed number of distinct stacks that changes by the hour.
 * They start as those of real recordings. A new one is the inner end of a real
 * one, grafted onto another that passes through the same function.
 */
#ifndef MONTH_STACKS_H
#define MONTH_STACKS_H
#include "tests/bench/month_names.h"

struct real_stack {
	uint32_t stack, task;
	uint32_t own_frames; /* that no earlier stack shares with it */
};

/** A zeroed one is empty. */
struct pool {
	/* Its counts list the stacks in use, the hottest first. */
	struct op_profile live;
	OP_TABLE(struct op_stack) real_tree;
	OP_VECTOR(struct real_stack) real;
	uint8_t *seen; /* a bit for the hash of each stack ever made */
	uint64_t random;
	struct names names;
};

static inline uint32_t draw_below(struct pool *pool, uint32_t limit)
{
	pool->random =
		pool->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (pool->random >> 32) * limit >> 32;
}

/** Fill @pool with @size stacks, from the sessions at @paths. */
struct op_error *pool_fill(struct pool *pool, char **paths, size_t size);
/** Extend its stacks, now and later, by the functions that @path lists. */
struct op_error *pool_add_names(struct pool *pool, const char *path);
/** Replace @count of its stacks with ones that it has never held. */
struct op_error *pool_renew(struct pool *pool, size_t count);
void op_drop_pool(struct pool *pool);
#endif
