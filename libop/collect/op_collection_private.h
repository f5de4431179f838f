/* op_collection_private.h: what a collector's loop and its orders share. */
#ifndef OP_COLLECTION_PRIVATE_H
#define OP_COLLECTION_PRIVATE_H
#include "libop/collect/op_collection.h"
#include "libop/perf/op_inbox.h"

struct op_collection {
	const struct op_collection_setup *setup;
	struct op_inbox *inbox;
	struct op_collector collector;
	struct op_flusher flusher;
	int signals; /* or -1 */
	int pause_ms;
	struct op_walker *caller; /* which rings when it is time; or NULL */
	int64_t next_flush, next_tidy, next_scan, next_sweep;
	bool finished, orphaned, handed_over;
};

void op_collection_set_sampling(struct op_collection *collection, bool on);
/** Leave the processes that are being followed to the next collector. */
void op_collection_remember_followed(const struct op_collection *collection);
/** Write out all samples so far. @finished marks the end of the run. */
struct op_error *op_collection_dump(struct op_collection *collection,
				    bool finished);

struct op_error *op_collection_finish(struct op_collection *collection);
/** Carry out the order that is waiting. */
struct op_error *op_collection_obey_broker(struct op_collection *collection);
op_control_handler op_collection_obey_control;
#endif
