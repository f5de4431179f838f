/* op_orders.h: what a broker and its collector say to each other. */
#ifndef OP_ORDERS_H
#define OP_ORDERS_H
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_error.h"

enum op_order_kind {
	OP_ORDER_NONE, /* the other end has gone */
	/* To the collector, which answers each, and its own start. */
	OP_ORDER_OPEN_SESSION,
	OP_ORDER_FINISH,
	OP_ORDER_HAND_OVER, /* flush and exit; another carries the run on */
	OP_ORDER_END_RUN, /* the same, but the other begins a run of its own */
	/* To the broker. */
	OP_ORDER_DONE,
	OP_ORDER_FAILED,
	OP_ORDER_FINISHED, /* the collector is about to exit, and rightly so */
	OP_ORDER_HANDED_OVER,
};

struct op_order {
	enum op_order_kind kind;
	/* With OP_ORDER_FINISH: what the target used, if all of it was sampled.
	 */
	int64_t user_time, system_time;
	uint8_t exit_status; /* also with that: its command's, or 0 */
	/* With an answer: an error's cause and cure, or "". */
	char message[2048], hint[1024];
	int os_code;
};

void op_order_send(int socket, const struct op_order *order);
/** Send @kind with @err, which may be NULL and is destroyed. */
void op_order_answer(int socket, enum op_order_kind kind, struct op_error *err);
void op_order_receive(int socket, struct op_order *ret);
/** The error that @order carries, or NULL. */
struct op_error *op_order_error(const struct op_order *order);
#endif
