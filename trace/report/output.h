/* output.h: the file of report -o. */
#ifndef TRACE_REPORT_OUTPUT_H
#define TRACE_REPORT_OUTPUT_H
#include <stdbool.h>
#include <stdio.h>

#include "libutil/op_error.h"

/** A zeroed one is closed. It must not move while it is open. */
struct trace_output {
	FILE *file;
	int fd;
	bool holds_old;
};

/**
 * Open @path, unless it is the file @input. It keeps what it holds until
 * something is written, so a report that is refused costs no earlier one.
 */
struct op_error *trace_output_open(const char *path, int input,
				   struct trace_output *ret);
/** Close it after a report that succeeded, even an empty one. */
struct op_error *trace_output_finish(struct trace_output *output,
				     const char *path);

static inline void op_drop_trace_output(struct trace_output *output)
{
	if (output->file)
		fclose(output->file);
}
#endif
