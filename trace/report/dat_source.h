/* dat_source.h: a trace.dat as a source of events and what follows from them.
 */
#ifndef TRACE_REPORT_DAT_SOURCE_H
#define TRACE_REPORT_DAT_SOURCE_H
#include "trace/report/choice.h"
#include "trace/report/stream.h"

struct trace_dat_source {
	struct trace_source source;
	const struct trace_choice *choice;
	bool refused_event, passed_event; /* in any walk so far */
	struct trace_filter *filter; /* NULL passes every event */
};

/** It borrows all that it is given, and needs no release. */
struct trace_dat_source trace_dat_source(const char *path,
					 struct trace_stream *stream,
					 const struct trace_choice *choice,
					 struct trace_filter *filter);
#endif
