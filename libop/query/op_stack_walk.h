/*
 * op_stack_walk.h: going through the stacks of a profile's counts so that each
 * shares most of its frames with the one before. Who handles only the frames
 * that are new works once a node of the tree, not once a sample and frame.
 */
#ifndef OP_STACK_WALK_H
#define OP_STACK_WALK_H
#include "libop/db/op_profile.h"
#include "libutil/op_sort.h"
#include "libutil/op_text.h"

/** A zeroed one is empty. */
struct op_stack_walk {
	/* What op_stack_walk_next() arrived at. */
	const struct op_count *count;
	uint32_t *path; /* its stack and that one's callers, outermost first */
	size_t depth;
	size_t shared; /* how much of the path is as before; 0 in a new group */
	uint32_t group; /* counts the groups, from 1 */

	const struct op_profile *profile;
	struct op_sort_entry *order; /* of the counts */
	size_t next;
	bool *on_path; /* for each stack */
};

/** Counts of different groups share no frames. */
typedef uint64_t op_count_group(const void *context,
				const struct op_count *count);

/** The caller clears @walk, also after a failure. */
struct op_error *op_stack_walk_start(struct op_stack_walk *walk,
				     const struct op_profile *profile,
				     op_count_group *group_of,
				     const void *context);
/** Go to the next count. False at the end. */
bool op_stack_walk_next(struct op_stack_walk *walk);
void op_stack_walk_clear(struct op_stack_walk *walk);
#define op_drop_stack_walk op_stack_walk_clear

/**
 * Room for a number at each level of any path and one more, or NULL. The caller
 * frees it. Only the pages that the deepest stack reaches are ever touched.
 */
static inline uint32_t *op_walk_levels(const struct op_profile *profile)
{
	return reallocarray(NULL, profile->stacks.count + 1, sizeof(uint32_t));
}

/** The position of the frame at @level of the path. */
static inline uint32_t op_walk_frame(const struct op_stack_walk *walk,
				     size_t level)
{
	return walk->profile->stacks.items[walk->path[level]].key.frame;
}
#endif
