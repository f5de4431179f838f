/* op_supervisor_private.h: what op_supervisor.c lends to op_recovery.c. */
#ifndef OP_SUPERVISOR_PRIVATE_H
#define OP_SUPERVISOR_PRIVATE_H
#include "libop/collect/op_supervisor.h"

/* Among the descriptors to watch. */
enum {
	ORDERS, /* or between two collectors, the control socket */
};

/** op_supervisor_start(), but for the run of the last collector. */
struct op_error *op_supervisor_carry_on(struct op_supervisor *supervisor);
/** Any answer but OP_ORDER_DONE is the collector's last. */
struct op_error *op_supervisor_take_answer(struct op_supervisor *supervisor,
					   enum op_order_kind *kind);
/** The same, serving files until there is one. */
struct op_error *op_supervisor_await(struct op_supervisor *supervisor,
				     enum op_order_kind *kind);
/** Kill a collector of the service that is stuck. Call it every op_check_ms().
 */
void op_supervisor_check_pulse(struct op_supervisor *supervisor);
#endif
