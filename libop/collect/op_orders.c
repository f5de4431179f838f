#include "libop/collect/op_orders.h"

#include <errno.h>
#include <sys/socket.h>

void op_order_send(int socket, const struct op_order *order)
{
	/* If the other end has gone, receiving will tell. */
	send(socket, order, sizeof(*order), MSG_NOSIGNAL);
}

void op_order_answer(int socket, enum op_order_kind kind, struct op_error *err)
{
	struct op_order order = { .kind = kind };

	if (err) {
		order.os_code = err->os_code;
		snprintf(order.message, sizeof(order.message), "%s",
			 err->message);
		snprintf(order.hint, sizeof(order.hint), "%s",
			 err->hint ? err->hint : "");
	}
	op_error_destroy(err);
	op_order_send(socket, &order);
}

void op_order_receive(int socket, struct op_order *ret)
{
	if (TEMP_FAILURE_RETRY(recv(socket, ret, sizeof(*ret), 0)) !=
	    sizeof(*ret))
		*ret = (struct op_order){ .kind = OP_ORDER_NONE };
	ret->message[sizeof(ret->message) - 1] = '\0';
	ret->hint[sizeof(ret->hint) - 1] = '\0';
}

struct op_error *op_order_error(const struct op_order *order)
{
	if (!order->message[0])
		return NULL;
	struct op_error *err = op_error_new(OP_ERROR_OS, "%s", order->message);

	if (err->kind != OP_ERROR_NOMEM)
		err->os_code = order->os_code;
	return order->hint[0] ? op_error_hint(err, "%s", order->hint) : err;
}
