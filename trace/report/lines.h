/* lines.h: parts of lines that the text outputs share. */
#ifndef TRACE_REPORT_LINES_H
#define TRACE_REPORT_LINES_H
#include "trace/report/formats.h"
#include "trace/report/out.h"

/** Seconds, to the nearest microsecond unless -t was given; or else ticks. */
void trace_put_time(struct trace_out *out, const struct trace_report *report,
		    int64_t time);
/** A whole line. */
void trace_put_loss(struct trace_out *out, const struct trace_loss *loss);
/** The rest of a line. */
void trace_put_gap(struct trace_out *out, const char *reason);
/** ,"@name":@value */
void trace_put_member(struct trace_out *out, const char *name, int64_t value);
OP_FAILS struct op_error *trace_no_calls(void);

enum {
	TRACE_LEAD_STEP = 64,
	TRACE_LONGEST_COMM = 32,
};

/**
 * The task, CPU and time that lead a line, which the next most often shares.
 * Zeroed but for report.
 */
struct trace_lead {
	const struct trace_report *report;
	char comm[TRACE_LONGEST_COMM];
	int32_t tid;
	uint32_t cpu;
	int64_t time;
	uint64_t microsecond; /* the start of the one that holds it */
	size_t task_size; /* 0 before the first task */
	struct trace_out text;
};

void trace_lead_set_task(struct trace_lead *lead, const char *comm, int32_t tid,
			 uint32_t cpu);

/* In an instruction trace, most often only the last three digits change. */
static inline bool trace_lead_nudge(struct trace_lead *lead, int64_t time)
{
	uint64_t last = (uint64_t)time - lead->microsecond;

	if (last >= 1000 || lead->text.used <= lead->task_size ||
	    !lead->report->style.nanoseconds ||
	    !lead->report->source->in_nanoseconds)
		return false;
	char *digits =
		(char *)lead->text.data + lead->text.used - sizeof("123");

	digits[0] = (char)('0' + (unsigned)last / 100);
	digits[1] = (char)('0' + (unsigned)last / 10 % 10);
	digits[2] = (char)('0' + (unsigned)last % 10);
	lead->time = time;
	return true;
}

/** Call this after trace_lead_set_task(). */
static inline void trace_lead_set_time(struct trace_lead *lead, int64_t time)
{
	if (time == lead->time && lead->text.used > lead->task_size)
		return;
	if (trace_lead_nudge(lead, time))
		return;
	lead->time = time;
	lead->microsecond = time - (uint64_t)time % 1000;
	lead->text.used = lead->task_size;
	trace_put_time(&lead->text, lead->report, time);
	trace_put_char(&lead->text, ' ');
}

/** Copies of one fixed size are far quicker than exact ones. */
static inline void trace_put_lead(struct trace_out *out,
				  const struct trace_lead *lead)
{
	size_t size = lead->text.used;
	char *to = trace_out_room(out, size + TRACE_LEAD_STEP);

	for (size_t at = 0; at < size; at += TRACE_LEAD_STEP)
		memcpy(to + at, lead->text.data + at, TRACE_LEAD_STEP);
	out->used += size;
}
#endif
