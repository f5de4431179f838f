/* origin.h: the words that trace/report/origin.h describes and reads. */
#ifndef TRACE_RECORD_ORIGIN_H
#define TRACE_RECORD_ORIGIN_H
#include "libutil/op_bytes.h"
#include "trace/record/control.h"
#include "trace/record/plan.h"

/** Write them, and a NUL, for what is set in @buffer. @plan may be NULL. */
struct op_error *trace_origin_write(struct op_writer *out,
				    struct tracefs_instance *buffer,
				    const struct trace_plan *plan);
#endif
