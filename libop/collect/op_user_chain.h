/* op_user_chain.h: user frames that the kernel found by frame pointers. */
#ifndef OP_USER_CHAIN_H
#define OP_USER_CHAIN_H
#include "libop/collect/op_frames.h"

/** As op_user_stack_walk(), for a sample that has a user_chain. */
struct op_error *
op_user_chain_walk(struct op_frames *frames, const struct op_process *process,
		   const struct op_record *record, uint32_t max_depth,
		   struct op_numbers *walked, enum op_walk_end *end);
/** Whether only a C library's start-up code, if anything, calls @name. */
bool op_starts_a_thread(const char *name);
#endif
