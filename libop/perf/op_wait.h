/*
 * op_wait.h: a stretch for which a thread was off its CPU, as a BPF program
 * tells of it. This file is also compiled for BPF.
 */
#ifndef OP_WAIT_H
#define OP_WAIT_H
#include <stdint.h>

enum {
	OP_WAIT_FRAMES = 127,
	/* Waits of less than 2^18 ns are sampled, and on a busy CPU longer. */
	OP_SHORT_WAIT_BITS = 18,
};

/** The events that waits are stored under, after those that are sampled. */
enum op_wait_kind {
	OP_WAIT_BLOCKED,
	OP_WAIT_RUNNABLE,
	OP_WAIT_KINDS
};

/** The raw data of a record. Times are the kernel's CLOCK_MONOTONIC. */
struct op_wait {
	uint32_t raw_size; /* of what follows it; the kernel adds this */
	uint32_t depth; /* of the chain, of which a record holds no more */
	/* It was blocked until it was woken, and then waited for a CPU. */
	uint64_t begin, woken, end;
	uint64_t weight; /* its length, or the time that it stands for */
	uint64_t cgroup;
	uint64_t chain[OP_WAIT_FRAMES]; /* kernel frames, innermost first */
};
#endif
