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
/** ,"@name":@value */
void trace_put_member(struct trace_out *out, const char *name, int64_t value);
OP_FAILS struct op_error *trace_no_calls(void);
#endif
