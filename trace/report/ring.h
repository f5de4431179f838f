/*
 * ring.h: the records of one CPU, a few pages at a time. libtraceevent's
 * kbuffer would follow a damaged length out of its page.
 */
#ifndef TRACE_REPORT_RING_H
#define TRACE_REPORT_RING_H
#include "trace/report/dat.h"

struct trace_ring {
	/* The record at hand; data is NULL after the last. */
	const unsigned char *data;
	uint32_t size;
	int64_t time;
	bool follows_loss;
	uint64_t lost; /* just before it; 0 if the kernel did not say */

	uint64_t damaged_pages; /* passed over so far, whole or in part */
	bool cut; /* the file ended too soon */

	const struct dat_file *file;
	const struct dat_ring *place;
	uint64_t offset; /* of what is read next */
	uint32_t chunks_left;
	struct op_buffer pages, packed;
	size_t next_page;
	const unsigned char *at, *end; /* within the page */
	uint64_t clock;
};

/** Go to the first record. @ring is zeroed, or was started before. */
struct op_error *trace_ring_start(struct trace_ring *ring,
				  const struct dat_file *file,
				  const struct dat_ring *place);
/** Damage is counted and passed over; only the system's failures are errors. */
struct op_error *trace_ring_advance(struct trace_ring *ring);
void trace_ring_clear(struct trace_ring *ring);
#endif
