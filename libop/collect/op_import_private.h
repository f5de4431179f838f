/* op_import_private.h: what op_import.c and op_import_trace.c share. */
#ifndef OP_IMPORT_PRIVATE_H
#define OP_IMPORT_PRIVATE_H
#include "libop/collect/op_import.h"
#include "libop/collect/op_import_machine.h"
#include "libop/collect/op_import_samples.h"
#include "libop/collect/op_import_store.h"
#include "libutil/op_progress.h"

struct import {
	const struct op_import_options *options;
	struct op_perf_data *data;
	struct op_import_machine machine;
	struct op_collector_settings settings;
	struct op_quarantine quarantine;
	struct op_collector_setup setup;
	struct op_collector collector; /* from the first record on */
	struct op_numbers positions;
	struct op_import_samples samples;
	struct op_import_store store; /* locked from the first sample on */
	struct op_progress progress;
	int64_t now; /* on the collector's clock; 0 before the first sample */
	int64_t flushed_until; /* likewise */
	uint64_t records, stored, damaged;
	uint64_t lost_unclaimed; /* that no event's own total has told again */
	size_t exits, images; /* since and at the last tidying */
	bool has_cpus;
	const struct perf_event_attr *tracer; /* if its trace is decoded */
	uint32_t trace_event;
	uint64_t instructions;
};

/** Lock the session and settle the clock, at the first sample's @time. */
struct op_error *op_import_start_sampling(struct import *import,
					  const struct perf_event_attr *attr,
					  int64_t time);
struct op_error *op_import_flush(struct import *import);

struct op_error *op_import_find_tracer(struct import *import);
/** After the last record. */
struct op_error *op_import_count_trace(struct import *import);
#endif
