/* The call graph: calls indented by depth, with their durations. */
#include "trace/report/lines.h"

enum {
	DURATION_COLUMNS = 14
};

struct graph {
	const struct trace_report *report;
	uint64_t lines;
	/* An entry waits to see whether its exit comes next. */
	struct trace_call held;
	char held_comm[32];
	struct trace_out out;
};

static void put_columns(struct graph *graph, const struct trace_call *call,
			int64_t time, bool timed)
{
	struct trace_out *out = &graph->out;

	if (!graph->lines++)
		trace_put_string(
			out,
			"            TASK-PID      CPU          TIME  DURATION (us) | CALLS\n");
	trace_put_padded(out, trace_bytes_of(call->comm), 16);
	trace_put_char(out, '-');
	trace_put_signed(out, call->tid, -7, ' ');
	trace_put_string(out, " [");
	trace_put_unsigned(out, call->cpu, 3, '0');
	trace_put_char(out, ']');
	trace_put_time(out, graph->report, time);
	trace_put_char(out, ' ');
	if (timed)
		trace_put_fixed(out, call->duration, DURATION_COLUMNS - 4, 3);
	else
		trace_put_spaces(out, DURATION_COLUMNS);
	trace_put_string(out, " | ");
	trace_put_spaces(out, 2 * (long)call->depth);
}

static void release(struct graph *graph)
{
	if (!graph->held.name)
		return;
	put_columns(graph, &graph->held, graph->held.begin, false);
	trace_put_text(&graph->out, trace_bytes_of(op_take(&graph->held.name)));
	trace_put_string(&graph->out, "() {\n");
}

static struct op_error *put_enter(void *context, const struct trace_call *call)
{
	struct graph *graph = context;

	release(graph);
	graph->held = *call;
	graph->held.comm = strncpy(graph->held_comm, call->comm,
				   sizeof(graph->held_comm) - 1);
	return trace_out_status(&graph->out);
}

static struct op_error *put_leave(void *context, const struct trace_call *call)
{
	struct graph *graph = context;
	struct trace_call *held = &graph->held;
	bool leaf = held->name == call->name && held->tid == call->tid &&
		    held->begin == call->begin && !call->cut;

	if (leaf)
		held->name = NULL;
	release(graph);
	put_columns(graph, call, leaf ? call->begin : call->end, !call->cut);
	trace_put_string(&graph->out, leaf ? "" : "} /* ");
	trace_put_text(&graph->out, trace_bytes_of(call->name));
	trace_put_string(&graph->out, leaf	? "();\n" :
				      call->cut ? ", exit not seen */\n" :
				      call->entry_unseen ?
						  ", entry not seen */\n" :
						  " */\n");
	return trace_out_status(&graph->out);
}

static struct op_error *put_loss(void *context, const struct trace_loss *loss)
{
	struct graph *graph = context;

	release(graph);
	trace_put_loss(&graph->out, loss);
	return NULL;
}

struct op_error *trace_write_graph(const struct trace_report *report)
{
	struct graph graph = { .report = report, .out.file = report->out };

	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &graph,
						   .loss = put_loss,
						   .enter = put_enter,
						   .leave = put_leave }));
	release(&graph);
	OP_TRY(trace_out_finish(&graph.out));
	return graph.lines ? NULL : trace_no_calls();
}
