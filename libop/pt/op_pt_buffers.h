/*
 * op_pt_buffers.h: the trace of each CPU or thread, put together from its
 * pieces in the file, and handed out in stretches that decode by themselves.
 */
#ifndef OP_PT_BUFFERS_H
#define OP_PT_BUFFERS_H
#include "libop/pt/op_pt.h"

enum {
	OP_PT_PSB_SIZE = 16
};

struct op_pt_piece {
	uint64_t file_offset, size, trace_offset, reference;
	enum op_pt_gap gap; /* between it and the one before */
};

struct op_pt_buffer {
	struct {
		uint32_t cpu, tid; /* the tid is 0 unless the CPU is OP_NONE */
	} key;
	uint32_t tid; /* that perf was told to trace, or OP_NONE */
	OP_VECTOR(struct op_pt_piece) pieces;
	OP_VECTOR(uint64_t) losses; /* offsets at which its ring was full */
};

/** A zeroed one is empty. */
struct op_pt_buffers {
	OP_TABLE(struct op_pt_buffer) all;
	int fd; /* borrowed */
};

struct op_error *op_pt_buffers_add(struct op_pt_buffers *buffers,
				   const struct op_perf_aux *aux);
/** Take note of a PERF_RECORD_AUX. */
struct op_error *op_pt_buffers_note(struct op_pt_buffers *buffers,
				    const struct op_perf_item *item);
/** Find the gaps, and leave out what snapshots repeat. */
struct op_error *op_pt_buffers_finish(struct op_pt_buffers *buffers, int fd,
				      bool are_snapshots);
void op_pt_buffers_clear(struct op_pt_buffers *buffers);

/** A place in a buffer. A zeroed one is its start. */
struct op_pt_cursor {
	size_t piece;
	uint64_t offset;
};

/** It starts with a PSB, unless it is the first or follows a gap. */
struct op_pt_stretch {
	struct op_buffer bytes; /* beyond size, the start of the next one */
	size_t size;
	uint64_t reference; /* a whole time stamp from about then */
	enum op_pt_gap gap; /* before it */
	bool is_first;
};

/** Read the next stretch, of which there must be one. @ret may be reused. */
struct op_error *op_pt_buffer_read(const struct op_pt_buffer *buffer, int fd,
				   struct op_pt_cursor *cursor,
				   struct op_pt_stretch *ret);
/** The offset of the first PSB at or after @from, or else the size. */
size_t op_pt_find_psb(const struct op_buffer *bytes, size_t from);
#endif
