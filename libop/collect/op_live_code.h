/*
 * op_live_code.h: the code in processes' memory, which the broker reads a block
 * at a time. The last blocks are kept, so that samples which are read together
 * cost one request. No locking.
 */
#ifndef OP_LIVE_CODE_H
#define OP_LIVE_CODE_H
#include "libop/collect/op_broker.h"

/** Fill in broker, and zero the rest. */
struct op_live_code {
	const struct op_broker *broker;
	struct op_kept_block *blocks;
};

void op_live_code_clear(struct op_live_code *code);
#define op_drop_live_code op_live_code_clear

/** One process's code, as it was at some moment after the time since. */
struct op_code_view {
	struct op_live_code *code;
	uint32_t pid;
	uint32_t tid; /* for when its main thread has ended */
	int64_t since;
};

/** Returns how many bytes it could read: none past the end of the code. */
size_t op_code_read(const struct op_code_view *view, uint64_t address,
		    void *bytes, size_t size);
#endif
