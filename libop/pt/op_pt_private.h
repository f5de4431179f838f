/* op_pt_private.h: what the files behind op_pt.h share. */
#ifndef OP_PT_PRIVATE_H
#define OP_PT_PRIVATE_H
#include <pthread.h>

#include "libop/pt/op_pt_buffers.h"
#include "libop/pt/op_pt_clock.h"
#include "libop/pt/op_pt_functions.h"
#include "libop/pt/op_pt_history.h"
#include "libop/pt/op_pt_images.h"

struct op_pt_known_block {
	struct {
		uint64_t offset;
		uint32_t image, is_64_bit;
	} key;
	struct op_pt_block *block;
};

struct op_pt_trace {
	struct op_pt_facts facts;
	struct op_pt_setup setup;
	struct op_pt_buffers buffers;
	uint64_t gaps[OP_PT_GAPS]; /* in the last walk */

	/* Decoding threads hold it for the rest, which they seldom need. */
	pthread_mutex_t lock;
	struct op_pt_history history;
	struct op_pt_images images;
	struct op_pt_functions functions;
	struct op_pt_x86 *x86;
	OP_TABLE(struct op_pt_known_block) blocks;
};

void op_pt_count_gap(struct op_pt_trace *trace, const struct op_pt_step *gap);
void op_pt_forget_gaps(struct op_pt_trace *trace);
#endif
