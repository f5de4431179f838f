/*
 * dat_header.h: all of a trace.dat that precedes its events. It is of version
 * 6, which every trace-cmd and KernelShark reads, and which libtracecmd has no
 * public call to write.
 */
#ifndef TRACE_RECORD_DAT_HEADER_H
#define TRACE_RECORD_DAT_HEADER_H
#include "libutil/op_bytes.h"
#include "trace/record/comms.h"
#include "trace/record/plan.h"
#include "trace/record/spool.h"

/** In the byte order of this machine, as the events are. */
struct trace_extent {
	uint64_t offset, size;
};

/** A zeroed one is empty. */
struct trace_header {
	struct op_writer out; /* whole pages */
	size_t extents_at; /* where each CPU's extent is still to be filled in
			    */
};

/**
 * Describe the drained @spools, whose events must still be enabled. Kernel
 * symbols are included if @plan has addresses or is NULL for unknown, or if
 * some event prints one.
 */
struct op_error *trace_header_make(const struct trace_spools *spools,
				   const struct trace_comms *comms,
				   const struct trace_plan *plan,
				   struct trace_header *ret);

static inline void op_drop_trace_header(struct trace_header *header)
{
	op_vector_clear(&header->out.buffer);
}
#endif
