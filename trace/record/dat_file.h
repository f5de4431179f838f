/* dat_file.h: joining a header and the spools into a trace.dat. */
#ifndef TRACE_RECORD_DAT_FILE_H
#define TRACE_RECORD_DAT_FILE_H
#include "trace/record/dat_header.h"

/** Fails unless @path is free or a regular file, which may be replaced. */
struct op_error *trace_file_check(const char *path);
/**
 * Publish @path, for its owner alone. The spools give up their space as they
 * are copied. If the disk is full all the same, their last events make way.
 * That, or a failure of the spools, is an error that leaves a readable file.
 */
struct op_error *trace_file_write(const char *path,
				  const struct trace_header *header,
				  struct trace_spools *spools);
#endif
