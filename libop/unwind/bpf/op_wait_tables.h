/*
 * op_wait_tables.h: the memory that our processes share with the programs that
 * watch waits. It is compiled for both.
 */
#ifndef OP_WAIT_TABLES_H
#define OP_WAIT_TABLES_H
#include "libop/perf/op_wait.h"
#include "libop/perf/op_walk_parts.h"
#include "libop/unwind/op_step.h"

/** Times are the kernel's CLOCK_MONOTONIC. */
struct op_wait_control {
	/* Waits are cut to this stretch; its end is UINT64_MAX until known. */
	uint64_t begin, end;
	int64_t clock_offset; /* the sampler's, which the broker gets from here
			       */
	uint64_t cgroup; /* the id of the one to record, or 0 for all */
	uint64_t horizon; /* up to which a sweep takes waits */
	uint64_t missed; /* waits that were chosen, but whose hook never ran */
};

/** A thread that a sweep has found waiting. The next takes its place. */
struct op_swept {
	struct op_wait wait;
	uint32_t pid, tid, cpu;
	uint32_t word_size; /* of its user code; 0 if it has none */
	struct op_registers registers;
	uint64_t stack_base, stack_end, stack_size;
	/* The verifier cannot see that the last page fits. */
	unsigned char stack[OP_MAX_HANDED_STACK + 4096];
};
#endif
