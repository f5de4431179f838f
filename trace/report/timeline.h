/* timeline.h: a trace as the tables that page/trace.js reads. */
#ifndef TRACE_REPORT_TIMELINE_H
#define TRACE_REPORT_TIMELINE_H
#include "libop/format/op_write_html_data.h"
#include "libutil/op_strings.h"
#include "trace/report/choice.h"
#include "trace/report/printer.h"

/** A run, wake-up, call or loss. write_html.c names each one's details. */
struct timeline_span {
	int64_t begin, end;
	uint32_t cpu, task;
	uint64_t details[3];
};

OP_DEFINE_VECTOR(timeline_spans, struct timeline_span);

struct timeline_task {
	struct {
		int32_t tid;
		uint32_t idle_cpu;
	} key;
	op_string comm;
	bool unfollowed;
};

/** Zeroed but for report. The page's times count from the source's start. */
struct timeline {
	const struct trace_report *report;
	struct trace_printer *printer; /* NULL unless it is a trace.dat */
	struct op_html_data data;
	struct op_strings texts;
	OP_TABLE(struct timeline_task) tasks;
	struct timeline_spans runs, wakeups, calls, losses;
	int64_t begin, end; /* of all that it holds */

	struct op_html_table *events, *types, *field_names, *cells;
	OP_TABLE(struct { uint32_t key; }) type_rows;
	uint64_t event_count, cell_count;
	int64_t last_time;
	struct op_buffer scratch;
};

/** What lies before the start, like a call's unseen entry, counts as it. */
static inline int64_t timeline_offset(const struct timeline *timeline,
				      int64_t time)
{
	int64_t start = timeline->report->source->start;

	return OP_MAX(time, start) - start;
}

/** Add the row of "types" for a type's first event. */
void timeline_add_type(struct timeline *timeline,
		       const struct trace_type *type);
/** Add a row of "cells" for each field. */
struct op_error *timeline_add_fields(struct timeline *timeline,
				     const struct trace_event *event);
/**
 * Once the rest is known, add "profile", "samples", "functions" and "nodes" if
 * a profile lies beside the trace. One that cannot be used gets a notice.
 */
void timeline_add_profile(struct timeline *timeline);
#endif
