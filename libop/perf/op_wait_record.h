/* op_wait_record.h: a wait as a sample, which the pipeline treats like any. */
#ifndef OP_WAIT_RECORD_H
#define OP_WAIT_RECORD_H
#include "libop/perf/op_record.h"
#include "libop/perf/op_wait.h"

/**
 * Make the sample @record that of @wait, which must outlive it. @clock_offset
 * is added to the wait's times.
 */
void op_wait_to_sample(const struct op_wait *wait, int64_t clock_offset,
		       struct op_record *record);
/** The same for the wait in @header, which @record was decoded from. */
void op_wait_decode(const struct perf_event_header *header,
		    int64_t clock_offset, struct op_record *record);
#endif
