#include "pp/top/top_window.h"

#include <malloc.h>

#include "pp/top/top_forget.h"

enum {
	NEVER_SHOWN = OP_DIMENSION_TIME | OP_DIMENSION_CPU,
	SOMETIMES_SHOWN = OP_DIMENSION_TID | OP_DIMENSION_TGID |
			  OP_DIMENSION_COMM | OP_DIMENSION_CGROUP |
			  OP_DIMENSION_CALLERS,
};

static struct op_error *add_slice(struct top_slice *sum,
				  const struct top_slice *slice, uint32_t keep)
{
	sum->begin = sum->end ? sum->begin : slice->begin;
	sum->end = slice->end;
	return op_profile_merge(&sum->profile, &slice->profile,
				NEVER_SHOWN | (SOMETIMES_SHOWN & ~keep));
}

static void drop_oldest(struct top_window *window)
{
	struct top_slice *slices = window->slices.items;

	op_profile_clear(&slices->profile);
	memmove(slices, slices + 1, --window->slices.count * sizeof(*slices));
}

static struct op_error *keep_to_budget(struct top_window *window)
{
	uint64_t bytes = 0;

	op_for_each (slice, &window->slices)
		bytes += op_profile_bytes(&slice->profile);
	while (bytes > window->budget && window->slices.count > 1) {
		bytes -= op_profile_bytes(&window->slices.items->profile);
		drop_oldest(window);
	}
	if (op_profile_bytes(&window->sum.profile) <= window->budget)
		return NULL;
	OP_TRY(top_forget(&window->sum.profile, window->budget / 2));
	malloc_trim(0);
	return NULL;
}

struct op_error *top_window_add(struct top_window *window,
				struct op_profile *flush)
{
	if (!flush->runs.count)
		return NULL;
	const struct op_run *run = flush->runs.items;
	struct top_slice slice = { *flush, run->monotonic_begin,
				   (int64_t)((uint64_t)run->monotonic_begin +
					     run->end - run->begin) };

	OP_TRY(op_vector_push(&window->slices, slice));
	*flush = (struct op_profile){};
	OP_TRY(add_slice(&window->sum, &slice, SOMETIMES_SHOWN));
	return keep_to_budget(window);
}

void top_window_expire(struct top_window *window, int64_t time)
{
	while (window->slices.count && window->slices.items->end < time)
		drop_oldest(window);
}

struct op_error *top_window_read(const struct top_window *window,
				 bool everything, uint32_t keep,
				 struct top_slice *ret)
{
	if (everything)
		return window->sum.end ? add_slice(ret, &window->sum, keep) :
					 NULL;
	op_for_each (slice, &window->slices)
		OP_TRY(add_slice(ret, slice, keep));
	return NULL;
}

void top_window_clear(struct top_window *window)
{
	op_for_each (slice, &window->slices)
		op_profile_clear(&slice->profile);
	op_vector_clear(&window->slices);
	op_profile_clear(&window->sum.profile);
	window->sum = (struct top_slice){};
}
