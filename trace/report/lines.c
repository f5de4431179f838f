#include "trace/report/lines.h"

void trace_put_time(struct trace_out *out, const struct trace_report *report,
		    int64_t time)
{
	if (!report->source->in_nanoseconds) {
		trace_put_signed(out, time, 12, ' ');
		return;
	}
	trace_put_char(out, ' ');
	if (report->style.nanoseconds)
		trace_put_fixed(out, time, 5, 9);
	else
		trace_put_fixed(out, ((uint64_t)time + 500) / 1000, 5, 6);
}

void trace_lead_set_task(struct trace_lead *lead, const char *comm, int32_t tid,
			 uint32_t cpu)
{
	struct trace_out *out = &lead->text;

	if (lead->task_size && tid == lead->tid && cpu == lead->cpu &&
	    !strcmp(comm, lead->comm))
		return;
	*(char *)mempcpy(lead->comm, comm,
			 strnlen(comm, sizeof(lead->comm) - 1)) = '\0';
	lead->tid = tid;
	lead->cpu = cpu;
	out->used = 0;
	trace_put_padded(out, trace_bytes_of(lead->comm), 16);
	trace_put_char(out, '-');
	trace_put_signed(out, tid, -7, ' ');
	trace_put_string(out, " [");
	if (lead->report->source->lacks_cpus)
		trace_put_string(out, "---");
	else
		trace_put_unsigned(out, cpu, 3, '0');
	trace_put_char(out, ']');
	lead->task_size = out->used;
}

void trace_put_gap(struct trace_out *out, const char *reason)
{
	trace_put_string(out, "[GAP: ");
	trace_put_text(out, trace_bytes_of(reason));
	trace_put_string(out, "]\n");
}

void trace_put_loss(struct trace_out *out, const struct trace_loss *loss)
{
	trace_put_string(out, "CPU:");
	trace_put_unsigned(out, loss->cpu, 0, ' ');
	trace_put_string(out, " [");
	if (loss->count) {
		trace_put_unsigned(out, loss->count, 0, ' ');
		trace_put_char(out, ' ');
	}
	trace_put_string(out, "EVENTS DROPPED]\n");
}

void trace_put_member(struct trace_out *out, const char *name, int64_t value)
{
	trace_put_string(out, ",\"");
	trace_put_string(out, name);
	trace_put_string(out, "\":");
	trace_put_signed(out, value, 0, ' ');
}

struct op_error *trace_no_calls(void)
{
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING, "no function calls were found"),
		"choose more functions, tasks, CPUs or time; with ftrace, record with -p function_graph");
}
