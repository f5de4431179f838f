#include "trace/record/top_level.h"

#include <string.h>

/* A note is this mark, a file, '=' or '+', and a value. */
#define MARK "optrace-undo "

enum {
	LONGEST_NOTE = 900 /* trace_marker cuts what is longer */
};

static struct op_error *busy(const char *sign, const char *file)
{
	return op_error_hint(
		op_error_new(
			OP_ERROR_BUSY,
			"this needs the top level of tracefs, and someone else is tracing there: %s %s",
			file, sign),
		"wait for them; or if it was left behind, clear it with 'trace-cmd reset'");
}

static struct op_error *check_list(const char *file, const char *empty)
{
	op_auto(texts) struct op_texts lines = {};

	if (!trace_fs_has(NULL, file))
		return NULL;
	OP_TRY(trace_fs_get_list(NULL, file, "\n", &lines));
	if (lines.count && strcmp(lines.items[0], empty))
		return busy("is set", file);
	return NULL;
}

struct op_error *trace_top_check_idle(void)
{
	static const char *const lists[] = {
		"set_event",
		"set_event_pid",
		"set_event_notrace_pid",
		"set_ftrace_filter",
		"set_ftrace_notrace",
		"set_ftrace_pid",
		"set_ftrace_notrace_pid",
		"set_graph_function",
		"set_graph_notrace",
	};
	op_auto(free) char *size = NULL;

	OP_TRY(check_list("current_tracer", "nop"));
	for (size_t i = 0; i < OP_COUNT_OF(lists); i++)
		OP_TRY(check_list(lists[i], "no pid"));
	OP_TRY(trace_fs_get_setting(NULL, "buffer_size_kb", &size));
	if (!strcmp(size, "X"))
		return busy("differs by CPU", "buffer_size_kb");
	for (uint32_t cpu = trace_cpu_count(); cpu--;)
		if (trace_fs_get_stats(NULL, cpu).waiting)
			return busy("holds events", "trace");
	return NULL;
}

static struct op_error *note(struct tracefs_instance *journal, const char *file,
			     const char *verb, const char *value)
{
	op_auto(free) char *line = op_format(MARK "%s%s%s", file, verb, value);

	if (!line)
		return op_error_nomem();
	if (strlen(line) > LONGEST_NOTE)
		return op_error_new(OP_ERROR_USAGE,
				    "%s is too long to be restored", file);
	return trace_fs_add(journal, "trace_marker", line);
}

struct op_error *trace_top_begin(struct tracefs_instance *journal)
{
	OP_TRY(trace_fs_put(journal, "trace_clock", "global"));
	OP_TRY(trace_fs_put(journal, "options/markers", "1"));
	OP_TRY(trace_fs_put(journal, "options/bin", "0"));
	OP_TRY(trace_fs_put(journal, "options/hex", "0"));
	op_error_destroy(trace_fs_put(journal, "options/fields", "0"));
	return note(journal, "trace", "=", "");
}

struct op_error *trace_top_note(struct tracefs_instance *journal,
				const struct trace_step *step)
{
	op_auto(free) char *before = NULL;

	if (!strcmp(basename(step->file), "trigger"))
		return note(journal, step->file, "+!", step->value);
	/* The other lists were found empty. */
	if (step->kind == TRACE_STEP_ADD || step->kind == TRACE_STEP_FUNCTION)
		return note(journal, step->file, "=", "");
	OP_TRY(trace_fs_get_setting(NULL, step->file, &before));
	return note(journal, step->file, "=", before);
}

static struct op_error *undo(char *text, bool *is_tracer)
{
	char *verb = text + strcspn(text, "=+");
	bool adds = *verb == '+';

	if (!*verb)
		return NULL;
	*verb = '\0';
	*is_tracer = !strcmp(text, "current_tracer");
	/* The trigger may never have been accepted. */
	if (adds) {
		op_error_destroy(trace_fs_add(NULL, text, verb + 1));
		return NULL;
	}
	return trace_fs_has(NULL, text) ? trace_fs_put(NULL, text, verb + 1) :
					  NULL;
}

struct op_error *trace_top_restore(struct tracefs_instance *journal)
{
	op_auto(texts) struct op_texts lines = {};
	op_auto(error) struct op_error *first = NULL;

	OP_TRY(trace_fs_get_list(journal, "trace", "\n", &lines));
	for (size_t i = lines.count; i--;) {
		char *mark = strstr(lines.items[i], MARK);
		bool is_tracer = false;
		struct op_error *err =
			mark ? undo(mark + strlen(MARK), &is_tracer) : NULL;

		/* A tracer that stays on must keep its filters. */
		if (err && is_tracer)
			return err;
		if (first)
			op_error_destroy(err);
		else
			first = err;
	}
	return op_take(&first);
}
