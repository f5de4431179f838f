/*
 * op_inbox.h: the rings of all CPUs. A thread of its own calls the reader to
 * any ring that is a quarter full, and empties it if the reader is slow to
 * come, so slow work on files loses no samples.
 */
#ifndef OP_INBOX_H
#define OP_INBOX_H
#include "libop/perf/op_batch.h"

struct op_inbox;

/**
 * Map rings for @sampler, which must outlive the inbox. Sample rings get
 * @ring_size bytes, or less if the locked-memory allowance is smaller, or if
 * less holds an eighth of a second of stacks.
 */
struct op_error *op_inbox_open(struct op_sampler *sampler, size_t ring_size,
			       struct op_inbox **ret);
/** Start the thread. Drop capabilities first: each thread has its own. */
struct op_error *op_inbox_start(struct op_inbox *inbox);
void op_inbox_close(struct op_inbox *inbox);
OP_DEFINE_DROP(inbox, struct op_inbox *, op_inbox_close)

/** The size that sample rings got. */
size_t op_inbox_ring_size(const struct op_inbox *inbox);
/** Readable when a ring is filling up. */
int op_inbox_fd(const struct op_inbox *inbox);

/** Hand every record written so far to @handler, oldest first. */
struct op_error *op_inbox_deliver(struct op_inbox *inbox,
				  op_record_handler *handler, void *context);
#endif
