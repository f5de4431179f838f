/*
 * quantiles.h: the exact median and 99th percentile, by nearest rank, of many
 * series, in memory that does not grow with their length. The values are given
 * twice: first to find the narrow band that holds each answer, then to count
 * the values within it.
 */
#ifndef TRACE_REPORT_QUANTILES_H
#define TRACE_REPORT_QUANTILES_H
#include "libutil/op_table.h"

enum {
	TRACE_MEDIAN,
	TRACE_P99,
	TRACE_QUANTILES
};

struct trace_tally {
	struct {
		uint64_t series, value;
	} key;
	uint64_t count;
};

struct trace_series {
	uint64_t count;
	uint64_t values[TRACE_QUANTILES]; /* the bands, and then the answers */
	uint64_t ranks[TRACE_QUANTILES]; /* within those, from 1 */
	bool found[TRACE_QUANTILES];
};

/** A zeroed one is ready for the first pass. */
struct trace_quantiles {
	bool second_pass;
	OP_TABLE(struct trace_tally) tallies;
	OP_VECTOR(struct trace_series)
	series; /* up to the last that has values */
};

struct op_error *trace_quantiles_add(struct trace_quantiles *quantiles,
				     uint32_t series, uint64_t value);
void trace_quantiles_end_pass(struct trace_quantiles *quantiles);
void trace_quantiles_clear(struct trace_quantiles *quantiles);
#endif
