/*
 * followed.h: which tasks a recording followed. If it follows only some, it has
 * each switch in which one of them takes part, and no other event of a task
 * that it does not follow. optrace lists them in the file, though not
 * descendants that came and went. Those, and the tasks of other recorders'
 * files, are told by their events.
 */
#ifndef TRACE_REPORT_FOLLOWED_H
#define TRACE_REPORT_FOLLOWED_H
#include "trace/report/stream.h"

struct trace_followed_task {
	int32_t key;
	enum {
		TRACE_UNSURE,
		TRACE_HAS_GAPS,
		TRACE_FOLLOWED,
		TRACE_LISTED
	} coverage;
};

struct trace_followed {
	enum trace_scope scope;
	bool saw_gap; /* some task has run unseen */
	OP_TABLE(struct trace_followed_task) tasks;
};

struct op_error *trace_followed_init(struct trace_followed *followed,
				     const struct trace_origin *origin);
void trace_followed_clear(struct trace_followed *followed);

/** The task @tid has an event of its own. */
struct op_error *trace_followed_event(struct trace_followed *followed,
				      int32_t tid);
struct op_error *trace_followed_wakeup(struct trace_followed *followed,
				       const struct trace_event *event,
				       int32_t woken);
struct op_error *trace_followed_switch(struct trace_followed *followed,
				       int32_t from, int32_t to);
/** A switch that must have happened is not in the recording. */
struct op_error *trace_followed_hidden_switch(struct trace_followed *followed,
					      int32_t from, int32_t to);

/** Call the unfollowed of @visitor for each such task that was met. */
struct op_error *trace_followed_tell(const struct trace_followed *followed,
				     const struct trace_visitor *visitor);
#endif
