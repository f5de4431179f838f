/* top_window.h: a live recording's latest flushes, and the sum of them all. */
#ifndef TOP_WINDOW_H
#define TOP_WINDOW_H
#include "libop/db/op_profile.h"

struct top_slice {
	struct op_profile profile;
	int64_t begin, end; /* on CLOCK_MONOTONIC */
};

/** Set the budget and zero the rest. */
struct top_window {
	uint64_t budget; /* in bytes, for the slices and again for the sum */
	OP_VECTOR(struct top_slice) slices; /* oldest first */
	struct top_slice sum;
};

/** Take over @flush, and leave it empty. */
struct op_error *top_window_add(struct top_window *window,
				struct op_profile *flush);
/** Drop the slices that ended before @time. They stay in the sum. */
void top_window_expire(struct top_window *window, int64_t time);
/**
 * Fill the empty @ret with the slices or, with @everything, the sum, keeping
 * the dimensions in @keep. The caller clears its profile.
 */
struct op_error *top_window_read(const struct top_window *window,
				 bool everything, uint32_t keep,
				 struct top_slice *ret);
/** Forget all samples. */
void top_window_clear(struct top_window *window);
#endif
