/* op_nearest.h: the names that a misspelt one may have meant. */
#ifndef OP_NEAREST_H
#define OP_NEAREST_H
#include "libutil/op_text.h"

struct op_nearest {
	size_t best; /* the distance of names, or the most that is allowed */
	struct op_texts names; /* three at most */
};

/** Begin a search for a name that was typed with @length letters. */
static inline struct op_nearest op_nearest_begin(size_t length)
{
	return (struct op_nearest){ .best = 1 + length / 3 };
}

static inline void op_drop_nearest(struct op_nearest *nearest)
{
	op_texts_clear(&nearest->names);
}

/**
 * Letters added, dropped, changed or swapped with their neighbour. Letter case
 * does not count, and '_' equals '-'. SIZE_MAX for very long texts.
 */
size_t op_edit_distance(const char *a, size_t rows, const char *b,
			size_t columns);
/** Keep @name, which is @away from what was typed, if none is nearer. */
struct op_error *op_nearest_consider(struct op_nearest *nearest,
				     const char *name, size_t away);
/** Give @err the cure "did you mean A or B? @advice", and return it. */
OP_FAILS struct op_error *op_nearest_hint(struct op_error *err,
					  const struct op_nearest *nearest,
					  const char *advice);
#endif
