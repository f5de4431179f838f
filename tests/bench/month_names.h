/*
 * month_names.h: the functions of a large program, all of which are in use
 * every hour. They extend the stacks of a pool at their inner end.
 */
#ifndef MONTH_NAMES_H
#define MONTH_NAMES_H
#include "libop/db/op_profile.h"

enum {
	NAMES_ADDRESSES = 3 /* that can be sampled in each function */
};

/** Their frames are neighbours, function by function. A zeroed one is empty. */
struct names {
	uint32_t first_frame, functions;
};

/** Add those in the file @path, with a line "START SIZE NAME IMAGE" each. */
struct op_error *names_read(struct names *names, const char *path,
			    struct op_profile *profile);
/**
 * Make *@stack, which has @rank among so many @ranks, call its share of the
 * functions, and end at the one of their addresses that @address numbers.
 */
struct op_error *names_extend(struct names names, struct op_profile *profile,
			      size_t rank, size_t ranks, uint32_t address,
			      uint32_t *stack);
#endif
