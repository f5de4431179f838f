/* op_pt_pool.h: threads that decode stretches ahead of their reader. */
#ifndef OP_PT_POOL_H
#define OP_PT_POOL_H
#include <pthread.h>

#include "libop/pt/op_pt_flow.h"

enum {
	/* One thread reads what they decode, and could not keep up with more.
	 */
	OP_PT_MOST_HELPERS = 15
};

struct op_pt_job {
	struct op_pt_flow flow;
	struct op_pt_job *next; /* its owner's */
	struct op_pt_job *next_waiting;
	bool is_ready;
	struct op_error *error;
};

struct op_pt_pool {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_result;
	struct op_pt_job *first, *last; /* of those that wait */
	bool is_stopping;
	size_t helper_count;
	pthread_t helpers[OP_PT_MOST_HELPERS];
	struct op_pt_short_cut *short_cuts; /* the reader's own */
};

/** With @wants_help, use each CPU that we may. Stop it also after a failure. */
struct op_error *op_pt_pool_start(struct op_pt_pool *pool, bool wants_help);
/** Afterwards no job is in use. */
void op_pt_pool_stop(struct op_pt_pool *pool);

/** Have op_pt_flow_run() called on @job. */
void op_pt_pool_add(struct op_pt_pool *pool, struct op_pt_job *job);
/** Decode until @job is ready, and return its error. */
struct op_error *op_pt_pool_finish(struct op_pt_pool *pool,
				   struct op_pt_job *job);
#endif
