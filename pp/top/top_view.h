/*
 * top_view.h: the samples of a snapshot that one page is about. Positions
 * change from one snapshot to the next, so things go by keys, which do not.
 */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H
#include "libop/query/op_report.h"

/** What samples can be listed by, and narrowed to. */
enum top_axis {
	TOP_FUNCTION,
	TOP_IMAGE,
	TOP_PROCESS,
	TOP_THREAD,
	TOP_CGROUP,
	TOP_AXES
};

/** A key for each axis, or 0 for any. The function's narrows nothing. */
struct top_scope {
	uint64_t keys[TOP_AXES];
};

/** The dimensions, of enum op_dimension, that keys on @axis are made from. */
uint32_t top_axis_dimensions(enum top_axis axis);

/** A zeroed one is empty. */
struct top_view {
	/* Of one event. It owns its counts, and borrows all else. */
	struct op_selection selection;
	uint64_t *image_keys; /* for each of the profile's images */
	struct op_tally whole; /* of its counts */
	/* Of the event, in any scope. */
	struct op_tally all, unnamed;
};

/** Fill the empty @view, which the caller clears also after a failure. */
struct op_error *top_view_open(struct top_view *view,
			       const struct op_selection *selection,
			       uint32_t event, const struct top_scope *scope);
void top_view_clear(struct top_view *view);
#define op_drop_view top_view_clear

uint64_t top_function_key(const struct top_view *view, struct op_place place);
/** For a process, a thread or a cgroup. */
uint64_t top_task_key(const struct op_profile *profile,
		      const struct op_task *task, enum top_axis axis);
#endif
