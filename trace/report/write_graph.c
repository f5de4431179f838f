/* The call graph: calls indented by depth, with their durations. */
#include "trace/report/lines.h"

enum {
	DURATION_COLUMNS = 14,
	/* Or the size of the output would be the square of the depth. */
	DEEPEST_INDENT = 1024,
};

struct graph {
	const struct trace_report *report;
	uint64_t lines;
	/* An entry waits to see whether its exit comes next. */
	struct trace_call held;
	char held_comm[32];
	struct trace_lead lead;
	struct trace_out out;
};

static void put_depth(struct trace_out *out, uint32_t depth)
{
	if (depth <= DEEPEST_INDENT) {
		trace_put_spaces(out, 2 * (long)depth);
		return;
	}
	trace_put_string(out, "[depth ");
	trace_put_unsigned(out, depth, 0, ' ');
	trace_put_string(out, "] ");
}

static void put_columns(struct graph *graph, const struct trace_call *call,
			int64_t time, bool timed)
{
	struct trace_out *out = &graph->out;

	if (!graph->lines++) {
		trace_put_string(out, "            TASK-PID      CPU");
		trace_put_spaces(out,
				 graph->report->style.nanoseconds ? 11 : 8);
		trace_put_string(out, " TIME  DURATION (us) | CALLS\n");
	}
	trace_lead_set_task(&graph->lead, call->comm, call->tid, call->cpu);
	trace_lead_set_time(&graph->lead, time);
	trace_put_lead(out, &graph->lead);
	if (timed && !graph->report->source->lacks_times)
		trace_put_fixed(out, call->duration, DURATION_COLUMNS - 4, 3);
	else
		trace_put_spaces(out, DURATION_COLUMNS);
	trace_put_string(out, " | ");
	put_depth(out, call->depth);
}

/* A demangled name has its own parentheses. */
static void put_name(struct trace_out *out, const char *name)
{
	struct trace_bytes text = trace_bytes_of(name);

	trace_put_text(out, text);
	if (!memchr(name, '(', text.size))
		trace_put_string(out, "()");
}

static void release(struct graph *graph)
{
	if (!graph->held.name)
		return;
	put_columns(graph, &graph->held, graph->held.begin, false);
	put_name(&graph->out, op_take(&graph->held.name));
	trace_put_string(&graph->out, " {\n");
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

static void put_closing(struct trace_out *out, const struct trace_call *call)
{
	trace_put_string(out, "} /* ");
	trace_put_text(out, trace_bytes_of(call->name));
	if (call->cut || call->entry_unseen)
		trace_put_string(out, call->cut ? ", exit not seen" :
						  ", entry not seen");
	trace_put_string(out, " */\n");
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
	if (leaf) {
		put_name(&graph->out, call->name);
		trace_put_string(&graph->out, ";\n");
	} else {
		put_closing(&graph->out, call);
	}
	return trace_out_status(&graph->out);
}

static struct op_error *put_loss(void *context, const struct trace_loss *loss)
{
	struct graph *graph = context;

	release(graph);
	if (!loss->reason) {
		trace_put_loss(&graph->out, loss);
		return NULL;
	}
	put_columns(graph,
		    &(struct trace_call){ .comm = loss->comm,
					  .tid = loss->tid,
					  .cpu = loss->cpu },
		    loss->begin, false);
	trace_put_gap(&graph->out, loss->reason);
	return NULL;
}

struct op_error *trace_write_graph(const struct trace_report *report)
{
	struct graph graph = { .report = report,
			       .lead.report = report,
			       .out.file = report->out };

	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &graph,
						   .loss = put_loss,
						   .enter = put_enter,
						   .leave = put_leave }));
	release(&graph);
	OP_TRY(trace_out_finish(&graph.out));
	return graph.lines ? NULL : trace_no_calls();
}
