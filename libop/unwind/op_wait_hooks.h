/*
 * op_wait_hooks.h: the walker's programs that time waits; see op_waits.bpf.h.
 * Only op_walker.c uses this.
 */
#ifndef OP_WAIT_HOOKS_H
#define OP_WAIT_HOOKS_H
#include "libop/perf/op_batch.h"
#include "libop/unwind/bpf/op_wait_tables.h"

struct bpf_object;

/** A zeroed one watches nothing. Its tables are mapped in every collector. */
struct op_wait_hooks {
	OP_VECTOR(struct bpf_link *) links;
	struct bpf_link *adopt, *sweep; /* among those */
	struct op_wait_control *control;
	struct op_swept *swept;
};

/** Fails if this kernel has no place at which to see a wait end. */
struct op_error *op_wait_hooks_check(void);
/** Before @object is loaded: leave out what is not @wanted, or cannot run. */
struct op_error *op_wait_hooks_prepare(struct bpf_object *object, bool wanted);
/** After that. The caller clears @hooks in any case. */
struct op_error *op_wait_hooks_attach(struct op_wait_hooks *hooks,
				      struct bpf_object *object);
void op_wait_hooks_clear(struct op_wait_hooks *hooks);

/** Waits count only while this is on, and are cut where it changes. */
void op_wait_hooks_switch(const struct op_wait_hooks *hooks, bool on);
/** Begin to time the threads that are followed, and were not born to any. */
struct op_error *op_wait_hooks_adopt(const struct op_wait_hooks *hooks);
/** As op_walker_sweep(). */
struct op_error *op_wait_hooks_sweep(const struct op_wait_hooks *hooks,
				     const struct op_sampler *sampler,
				     int64_t horizon,
				     op_record_handler *handler, void *context);
#endif
