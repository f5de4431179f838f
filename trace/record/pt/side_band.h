/*
 * side_band.h: the records that say whose code was where, and when. The kernel
 * writes them for what happens, and we for what was there before.
 */
#ifndef TRACE_RECORD_PT_SIDE_BAND_H
#define TRACE_RECORD_PT_SIDE_BAND_H
#include "trace/record/pt/events.h"

struct pt_known_file {
	struct {
		uint64_t device, inode, generation;
	} key;
	struct op_perf_build_id id;
};

struct pt_side_band {
	struct op_writer *out;
	uint64_t event_id; /* that made-up records carry */
	struct op_writer build_ids; /* of the kernel, modules and vdso */
	OP_TABLE(struct pt_known_file) files;
	uint64_t lost_records;
	uint64_t truncations; /* how often a trace's buffer was full */
	uint64_t blind_spells; /* when it was off for a virtual machine */
};

/** Tell of the kernel, if that is traced, and of the processes of @events. */
struct op_error *pt_side_band_describe(struct pt_side_band *side_band,
				       const struct pt_events *events,
				       pid_t command);
/** Move all records out of @ring. */
struct op_error *pt_side_band_copy(struct pt_side_band *side_band,
				   struct op_ring *ring);
void pt_side_band_clear(struct pt_side_band *side_band);
#endif
