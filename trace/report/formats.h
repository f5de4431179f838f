/* formats.h: the outputs. A format is one file, and one entry in formats.c. */
#ifndef TRACE_REPORT_FORMATS_H
#define TRACE_REPORT_FORMATS_H
#include "trace/report/source.h"

/** The options that shape text. They are ints for popt. */
struct trace_style {
	int nanoseconds; /* -t */
	int latency; /* -l */
	int raw; /* -R */
	int no_plugins; /* -N */
	int json; /* a summary is wanted as JSON lines */
};

struct trace_report {
	struct trace_source *source;
	FILE *out; /* the caller checks and closes it; NULL for a directory */
	const char *out_path; /* what -o gave, or NULL */
	struct trace_style style;
	const struct op_notifier *notifier;
	const struct trace_choice *choice; /* which the source has applied */
};

typedef struct op_error *trace_writer(const struct trace_report *report);

struct trace_format {
	const char *name;
	trace_writer *write;
	bool directory; /* it needs -o, and makes that itself */
};

/** These fail with OP_ERROR_USAGE and the names that there are. */
struct op_error *trace_find_format(const char *name,
				   const struct trace_format **ret);
struct op_error *trace_find_summary(const char *name,
				    const struct trace_format **ret);

trace_writer trace_write_text;
trace_writer trace_write_json;
trace_writer trace_write_graph;
trace_writer trace_write_html;
trace_writer trace_write_chrome;
trace_writer trace_write_ctf;
trace_writer trace_write_sched_summary;
trace_writer trace_write_function_summary;
#endif
