#include "trace/report/followed.h"

static struct op_error *note(struct trace_followed *followed, int32_t tid,
			     unsigned int coverage)
{
	const struct trace_followed_task added = { tid, TRACE_UNSURE };
	uint32_t position;

	OP_TRY(op_table_intern(&followed->tasks, &added, &position));
	struct trace_followed_task *task = &followed->tasks.items[position];

	if (coverage > task->coverage)
		task->coverage = coverage;
	return NULL;
}

struct op_error *trace_followed_init(struct trace_followed *followed,
				     const struct trace_origin *origin)
{
	*followed = (struct trace_followed){ .scope = origin->scope };
	op_for_each (tid, &origin->tids)
		OP_TRY(note(followed, (int32_t)*tid, TRACE_LISTED));
	return NULL;
}

void trace_followed_clear(struct trace_followed *followed)
{
	op_table_clear(&followed->tasks);
}

struct op_error *trace_followed_event(struct trace_followed *followed,
				      int32_t tid)
{
	return note(followed, tid, TRACE_FOLLOWED);
}

/* Only a followed task's birth is recorded, if descendants are. */
struct op_error *trace_followed_wakeup(struct trace_followed *followed,
				       const struct trace_event *event,
				       int32_t woken)
{
	bool is_descendant = followed->scope == TRACE_SCOPE_DESCENDANTS &&
			     !strcmp(event->type->name, "sched_wakeup_new");

	return note(followed, woken,
		    is_descendant ? TRACE_FOLLOWED : TRACE_UNSURE);
}

/* A switch is recorded for the sake of one of its two tasks. */
static struct op_error *note_partner(struct trace_followed *followed,
				     int32_t tid, int32_t partner)
{
	const struct trace_followed_task *task =
		tid && followed->saw_gap ?
			op_table_find(&followed->tasks, &tid) :
			NULL;
	bool is_reason = !tid || (task && task->coverage == TRACE_HAS_GAPS);

	return note(followed, partner,
		    is_reason ? TRACE_FOLLOWED : TRACE_UNSURE);
}

struct op_error *trace_followed_switch(struct trace_followed *followed,
				       int32_t from, int32_t to)
{
	OP_TRY(note_partner(followed, from, to));
	return note_partner(followed, to, from);
}

struct op_error *trace_followed_hidden_switch(struct trace_followed *followed,
					      int32_t from, int32_t to)
{
	followed->saw_gap = true;
	OP_TRY(note(followed, from, TRACE_HAS_GAPS));
	return note(followed, to, TRACE_HAS_GAPS);
}

static bool was_followed(const struct trace_followed *followed,
			 const struct trace_followed_task *task)
{
	switch (followed->scope) {
	case TRACE_SCOPE_ALL_TASKS:
		return true;
	case TRACE_SCOPE_LISTED:
		return task->coverage == TRACE_LISTED;
	case TRACE_SCOPE_DESCENDANTS:
		return task->coverage >= TRACE_FOLLOWED;
	default:
		return task->coverage == TRACE_FOLLOWED || !followed->saw_gap;
	}
}

struct op_error *trace_followed_tell(const struct trace_followed *followed,
				     const struct trace_visitor *visitor)
{
	op_for_each (task, &followed->tasks)
		if (task->key && !was_followed(followed, task))
			OP_TRY(visitor->unfollowed(visitor->context,
						   task->key));
	return NULL;
}
