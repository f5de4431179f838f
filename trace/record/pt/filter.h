/* filter.h: from the names of functions to the CPU's address filters. */
#ifndef TRACE_RECORD_PT_FILTER_H
#define TRACE_RECORD_PT_FILTER_H
#include "libop/image/op_kallsyms.h"
#include "libutil/op_text.h"

struct pt_filter_file {
	char *path;
	int fd;
};

struct pt_filter_range {
	uint32_t file; /* a position in files, or OP_NONE for the kernel */
	uint64_t start, end; /* offsets in the file, or addresses */
};

/** A zeroed one lets everything through. */
struct pt_filter {
	OP_VECTOR(struct pt_filter_file) files;
	OP_VECTOR(struct pt_filter_range) ranges;
	char *order; /* for PERF_EVENT_IOC_SET_FILTER in this process; or NULL
		      */
	char *text; /* the same with paths, as perf saves it */
};

/** Where a name without a file is looked for, in this order. */
struct pt_filter_scope {
	const char *program; /* or NULL */
	const struct op_kallsyms *kernel; /* or NULL */
	size_t max_ranges;
};

/** Each of @names is GLOB or GLOB@FILE. Clear @ret in any case. */
struct op_error *pt_filter_make(const struct op_texts *names,
				const struct pt_filter_scope *scope,
				struct pt_filter *ret);
bool pt_filter_has_kernel(const struct pt_filter *filter);
void pt_filter_clear(struct pt_filter *filter);
#endif
