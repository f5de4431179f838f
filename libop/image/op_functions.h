/*
 * op_functions.h: address ranges from any source, sorted so that an address
 * finds the innermost one that holds it. Names are the source's own numbers.
 * A zeroed index is empty: add ranges, finish it once, then look up.
 */
#ifndef OP_FUNCTIONS_H
#define OP_FUNCTIONS_H
#include <stdbool.h>

#include "libutil/op_sort.h"
#include "libutil/op_vector.h"

enum op_range_kind {
	OP_RANGE_FUNCTION, /* covers its size */
	/*
	 * Reaches to the next range, and at most its size. It is dropped if a
	 * function holds it.
	 */
	OP_RANGE_LABEL,
	OP_RANGE_BOUNDARY, /* only ends the label before it */
};

#define OP_RANGE_MAX_SIZE ((UINT64_C(1) << 27) - 1)

struct op_range {
	uint32_t name;
	uint32_t size : 27;
	uint32_t kind : 2;
	uint32_t rank : 3; /* the source's, for choosing among aliases */
};

struct op_indexed_function {
	uint64_t start;
	struct op_range range;
};

/** A function that goes on after the start of the next one. */
struct op_outer_function {
	uint32_t function;
	uint32_t around; /* the outer function that holds its start, plus one */
};

struct op_functions {
	/* By start, then by falling size; so aliases are neighbours. */
	struct op_indexed_function *items;
	size_t count;
	OP_VECTOR(struct op_outer_function) outers;
	/* Until it is finished: */
	OP_VECTOR(struct op_sort_entry) starts;
	OP_VECTOR(struct op_range) ranges;
};

/**
 * Tells how far a label may reach, by what else its source knows. One of reach
 * 0 is ignored, and ends no other.
 */
struct op_label_filter {
	uint64_t (*reach)(void *context,
			  const struct op_indexed_function *label);
	void *context;
};

struct op_error *op_functions_reserve(struct op_functions *functions,
				      size_t extra);

/** There must be room: see op_functions_reserve(). */
static inline void op_functions_add(struct op_functions *functions,
				    uint64_t start, struct op_range range)
{
	uint32_t item = functions->starts.count++;

	functions->starts.items[item] = (struct op_sort_entry){ start, item };
	functions->ranges.items[functions->ranges.count++] = range;
}

struct op_error *op_functions_finish(struct op_functions *functions,
				     struct op_label_filter labels);
void op_functions_clear(struct op_functions *functions);

/** The innermost function at @address, or NULL; of aliases, the last. */
struct op_indexed_function *
op_functions_find(const struct op_functions *functions, uint64_t address);
/** The alias before @function, which has the same bounds, or NULL. */
struct op_indexed_function *
op_functions_alias(const struct op_functions *functions,
		   struct op_indexed_function *function);
/** The longest run of addresses from @start to @end that nothing covers. */
uint64_t op_functions_widest_gap(const struct op_functions *functions,
				 uint64_t start, uint64_t end);
#endif
