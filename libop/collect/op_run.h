/* op_run.h: what heads each flush of a live recording: machine and events. */
#ifndef OP_RUN_H
#define OP_RUN_H
#include "libop/collect/op_collector.h"

/** Give the empty @profile its run, its events and their accounts. */
struct op_error *op_run_begin(struct op_profile *profile,
			      const struct op_collector_setup *setup);
/** The same for the flush after @previous. */
struct op_error *op_run_continue(struct op_profile *profile,
				 const struct op_profile *previous);
/** Make @run claim no time before now. */
void op_run_start_now(struct op_run *run);

/** Like "cpu-clock at 97 Hz, with stacks", cut to @size. */
void op_describe_sampling(const struct op_collector_settings *settings,
			  char *text, size_t size);
#endif
