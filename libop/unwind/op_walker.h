/*
 * op_walker.h: the BPF programs that walk stacks in the kernel. The broker
 * loads them, and each collector inherits them. Only descriptors hold them, so
 * they go with the last of our processes.
 */
#ifndef OP_WALKER_H
#define OP_WALKER_H
#include "libop/perf/op_batch.h"
#include "libop/unwind/op_lessons.h"

struct op_walker;

/** Samples of processes that are not followed are only counted. */
enum op_following {
	OP_FOLLOW_ALL,
	/* Those given to op_walker_follow(), and their later children. */
	OP_FOLLOW_NEW,
	/* The same, where they may have threads already. */
	OP_FOLLOW_RUNNING,
};

/**
 * With @times_waits, the waits of those followed are recorded too. A failure
 * names its cause and cure.
 */
struct op_error *op_walker_load(enum op_following following, bool times_waits,
				struct op_walker **ret);
void op_walker_close(struct op_walker *walker);
/** Whether a walker that loads could time waits too. It attaches nothing. */
struct op_error *op_walker_check_waits(void);

/** A process that has ended is no failure. */
struct op_error *op_walker_follow(struct op_walker *walker, uint32_t pid);
/** After that, with OP_FOLLOW_RUNNING: keep them whichever thread calls exec.
 */
struct op_error *op_walker_follow_threads(struct op_walker *walker);
/** For op_sampler_open(). It lasts as long as @walker. */
const struct op_sample_program *op_walker_program(struct op_walker *walker);

/**
 * In a collector that still has its privilege: make walks of up to @max_frames
 * go to the rings of @sampler, which have @ring_size bytes, and map the tables.
 */
struct op_error *op_walker_connect(struct op_walker *walker,
				   const struct op_sampler *sampler,
				   uint32_t max_frames, size_t ring_size,
				   const struct op_lessons **ret);

/** Once connected: readable when a process that is new to it has been sampled.
 */
int op_walker_doorbell(const struct op_walker *walker);
/** Make that unreadable again, and tell whether it was not. */
bool op_walker_answer(struct op_walker *walker);

/**
 * In a collector, which has applied all records up to the time @horizon: hand
 * @handler each wait that is still going on, as a sample that ends then. The
 * rest of it will come as a wait of its own.
 */
struct op_error *op_walker_sweep(struct op_walker *walker,
				 const struct op_sampler *sampler,
				 int64_t horizon, op_record_handler *handler,
				 void *context);
#endif
