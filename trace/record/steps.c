#include "trace/record/steps.h"

#include <errno.h>
#include <string.h>

#include "trace/record/names.h"
#include "trace/record/top_level.h"

static struct op_error *unknown_probe_symbol(const char *definition)
{
	const char *place = strchrnul(definition, ' ');
	op_auto(free) char *symbol = NULL;

	place += strspn(place, " ");
	symbol = strndup(place, strcspn(place, "+ "));
	return symbol ? trace_unknown_function(symbol) : op_error_nomem();
}

static struct op_error *explain(const struct trace_step *step,
				struct op_error *cause)
{
	op_auto(error) struct op_error *err = cause;
	int code = err->os_code;

	if (step->kind == TRACE_STEP_FUNCTION && code == EINVAL)
		return trace_unknown_function(step->value);
	if (step->kind == TRACE_STEP_PROBE && code == ENOENT)
		return unknown_probe_symbol(step->value);
	if (!strcmp(basename(step->file), "filter"))
		return op_error_hint(
			op_take(&err),
			"optrace list -F -e EVENT shows an event's fields");
	if (!strcmp(step->file, "current_tracer") && code == EBUSY)
		return op_error_hint(
			op_take(&err),
			"someone else is reading trace_pipe; wait for them");
	if (!strcmp(step->file, "buffer_size_kb"))
		return op_error_hint(op_take(&err), "give a smaller -b");
	if (code == EPERM || code == ENODEV)
		return op_error_hint(
			op_take(&err),
			"the kernel may be locked down, or have switched ftrace off; see dmesg");
	return op_take(&err);
}

static struct op_error *take_step(struct trace_session *session,
				  const struct trace_step *step)
{
	bool is_probe = step->kind == TRACE_STEP_PROBE;
	struct tracefs_instance *place = is_probe ? NULL : session->buffer;

	if (step->kind == TRACE_STEP_TRY && !trace_fs_has(place, step->file))
		return NULL;
	if (session->journal && !is_probe)
		OP_TRY(trace_top_note(session->journal, step));
	struct op_error *err =
		step->kind == TRACE_STEP_SET || step->kind == TRACE_STEP_TRY ?
			trace_fs_put(place, step->file, step->value) :
			trace_fs_add(place, step->file, step->value);

	return err ? explain(step, err) : NULL;
}

struct op_error *trace_session_step(struct trace_session *session,
				    enum trace_step_kind kind, const char *file,
				    const char *value)
{
	return take_step(session, &(struct trace_step){ kind, 0, (char *)file,
							(char *)value });
}

static struct op_error *take_group(struct trace_session *session,
				   const struct trace_step *steps, size_t count,
				   const struct op_notifier *notifier)
{
	op_auto(error) struct op_error *first = NULL;
	size_t failures = 0;

	for (size_t i = 0; i < count; i++) {
		struct op_error *err = take_step(session, &steps[i]);

		if (err && failures++)
			op_error_destroy(err);
		else if (err)
			first = err;
	}
	if (failures == count)
		return op_take(&first);
	if (first)
		op_notify(notifier, "%zu of %zu events are %s; for one, %s",
			  failures, count,
			  strcmp(basename(steps->file), "filter") ?
				  "left out" :
				  "traced unfiltered",
			  first->message);
	return NULL;
}

struct op_error *trace_take_steps(struct trace_session *session,
				  const struct trace_plan *plan,
				  const struct op_notifier *notifier)
{
	const struct trace_step *steps = plan->steps.items;

	for (size_t at = 0, end; at < plan->steps.count; at = end) {
		end = at + 1;
		while (end < plan->steps.count && steps[at].group &&
		       steps[end].group == steps[at].group)
			end++;
		OP_TRY(take_group(session, steps + at, end - at, notifier));
	}
	return NULL;
}
