/* The summary per function: calls, self time, total time and the longest call.
 */
#include "libutil/op_table.h"
#include "libutil/op_time.h"
#include "trace/report/lines.h"

struct function {
	const char *key;
	int64_t calls, self, total, longest, longest_at;
};

struct summary {
	OP_TABLE(struct function) functions;
	uint64_t unfinished;
};

static void op_drop_summary(struct summary *summary)
{
	op_table_clear(&summary->functions);
}

static struct op_error *add_call(void *context, const struct trace_call *call)
{
	struct summary *summary = context;
	uint32_t position;

	OP_TRY(op_table_intern(&summary->functions,
			       &(struct function){ .key = call->name },
			       &position));
	struct function *function = &summary->functions.items[position];

	if (!function->calls++ || call->duration > function->longest) {
		function->longest = call->duration;
		function->longest_at = call->begin;
	}
	function->self = op_time_after(function->self, call->self);
	if (!call->recursive)
		function->total =
			op_time_after(function->total, call->duration);
	summary->unfinished += call->cut;
	return NULL;
}

static int by_self_time(const void *a, const void *b)
{
	const struct function *x = a, *y = b;

	return OP_COMPARE(y->self, x->self) ?: strcmp(x->key, y->key);
}

static void put_json(struct trace_out *out, const struct function *function)
{
	trace_put_string(out, "{\"function\":");
	trace_put_json(out, trace_bytes_of(function->key));
	trace_put_member(out, "calls", function->calls);
	trace_put_member(out, "self", function->self);
	trace_put_member(out, "total", function->total);
	trace_put_member(out, "longest", function->longest);
	trace_put_member(out, "longest_at", function->longest_at);
	trace_put_string(out, "}\n");
}

static void put_row(struct trace_out *out, const struct trace_report *report,
		    const struct function *function)
{
	trace_put_signed(out, function->calls, 10, ' ');
	trace_put_fixed(out, function->self, 11, 3);
	trace_put_fixed(out, function->total, 11, 3);
	trace_put_fixed(out, function->longest, 11, 3);
	trace_put_char(out, ' ');
	trace_put_time(out, report, function->longest_at);
	trace_put_string(out, "  ");
	trace_put_text(out, trace_bytes_of(function->key));
	trace_put_char(out, '\n');
}

struct op_error *trace_write_function_summary(const struct trace_report *report)
{
	op_auto(summary) struct summary summary = {};
	struct trace_out out = { .file = report->out };

	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &summary,
						   .leave = add_call }));
	if (!summary.functions.count)
		return trace_no_calls();
	op_vector_sort(&summary.functions, by_self_time);
	if (!report->style.json)
		trace_put_string(
			&out,
			"     calls      self (us)     total (us)   longest (us)            at  function\n");
	op_for_each (function, &summary.functions)
		if (report->style.json)
			put_json(&out, function);
		else
			put_row(&out, report, function);
	if (summary.unfinished)
		op_notify(
			report->notifier,
			"calls whose exit was not seen count up to their task's last entry or exit: %llu",
			(unsigned long long)summary.unfinished);
	return trace_out_finish(&out);
}
