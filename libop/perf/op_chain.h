/* op_chain.h: telling a call chain's user frames from the kernel's. */
#ifndef OP_CHAIN_H
#define OP_CHAIN_H
#include "libop/perf/op_record.h"

/**
 * Leave the kernel's frames in the chain of @sample, and make the rest its
 * user_chain. If those come in a later record, returns that one's cookie; else
 * 0.
 */
uint64_t op_chain_split(struct op_sample_record *sample);
#endif
