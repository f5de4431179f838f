/*
 * op_head_budget.h: how large a volume's head may grow. Each volume stores the
 * names that it needs, so few volumes save disk, and small heads save memory.
 */
#ifndef OP_HEAD_BUDGET_H
#define OP_HEAD_BUDGET_H
#include "libop/db/op_volume_write.h"

/** In op_profile_bytes(). A merge takes about three times its head. */
struct op_head_budget {
	uint64_t ordinary; /* for what would only pile up: tasks, JIT code */
	uint64_t limit; /* that no merge passes, even for a large program */
};

/** What suits the memory of this machine and of our cgroup. */
struct op_head_budget op_head_budget_here(void);

/**
 * Set *@ret to the bytes of the head of @merge that are code which later
 * volumes would likely store again. Of one volume alone, all its code may be.
 */
struct op_error *op_lasting_bytes(const struct op_volume_merge *merge,
				  struct op_head_budget budget, uint64_t *ret);

/** The size from which a head with so many @lasting bytes takes in no more. */
static inline uint64_t op_head_full_size(struct op_head_budget budget,
					 uint64_t lasting)
{
	return OP_MIN(OP_MAX(budget.ordinary, 2 * lasting), budget.limit);
}

/** The size that the last volume that it takes in must not bring it past. */
static inline uint64_t op_head_greatest_size(struct op_head_budget budget,
					     uint64_t lasting)
{
	return OP_MIN(op_head_full_size(budget, lasting) * 8 / 5, budget.limit);
}
#endif
