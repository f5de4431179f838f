/* op_unwinder.h: choosing how a recording gets its user stacks. */
#ifndef OP_UNWINDER_H
#define OP_UNWINDER_H
#include "libop/collect/op_collector.h"
#include "libop/unwind/op_walker.h"

/** Set the first two, and zero the rest. */
struct op_unwinder {
	struct op_numbers *roots; /* the processes to follow; none for all */
	bool roots_are_running; /* so descendants that they gain are added */
	struct op_walker *walker; /* once loaded, until the recording ends */
	struct op_error *refusal; /* why there is none; it is tried only once */
};

/** The value of --unwind=@word. */
struct op_error *op_parse_unwinding(const char *word, enum op_unwinding *ret);

/** The value of --callgraph=@depth, or the limit, of which it then tells. */
uint32_t op_limit_depth(uint32_t depth, const struct op_notifier *notifier);

/** Set how @sampling gets stacks, and say so in @settings. */
struct op_error *op_unwinder_choose(struct op_unwinder *unwinder,
				    struct op_collector_settings *settings,
				    struct op_sampler_options *sampling);
/**
 * The walker loaded, but could not be joined to the events, for the reason
 * @why, which this takes. Give it up for good, and choose again.
 */
struct op_error *op_unwinder_give_up(struct op_unwinder *unwinder,
				     struct op_error *why,
				     struct op_collector_settings *settings,
				     struct op_sampler_options *sampling);
void op_unwinder_clear(struct op_unwinder *unwinder);
#endif
