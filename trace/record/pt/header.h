/* header.h: what a recording says of itself, before and after its records. */
#ifndef TRACE_RECORD_PT_HEADER_H
#define TRACE_RECORD_PT_HEADER_H
#include "trace/record/pt/events.h"

struct pt_header {
	struct {
		char magic[8];
		uint64_t size, event_size;
		struct op_file_section events, records, unused;
		uint64_t features[4];
	} perf;
	struct op_aux_code_index code;
};

/**
 * Write the events, the code of @kernel and the vdso, and the records that say
 * how to decode the trace. From here on the file can be read, finished or not.
 */
struct op_error *pt_header_begin(struct pt_header *header,
				 const struct pt_events *events,
				 struct pt_kernel *kernel,
				 struct pt_file *file);
/**
 * Follow the records with the description of the machine, and its @build_ids.
 * On a full disk, the last pieces of the trace make way for that.
 */
struct op_error *pt_header_finish(struct pt_header *header,
				  const struct pt_events *events,
				  const struct op_buffer *build_ids,
				  struct pt_file *file);
#endif
