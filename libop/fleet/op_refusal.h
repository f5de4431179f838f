/* op_refusal.h: what a server's complaint means for us. */
#ifndef OP_REFUSAL_H
#define OP_REFUSAL_H
#include "libop/fleet/op_endpoint.h"

/** Whether @text holds one of ClickHouse's messages. */
bool op_holds_exception(struct op_reader text);

/**
 * The error, of a kind as in op_clickhouse.h, for a reply with @status whose
 * @text is no result. The credentials of @endpoint are taken out of it.
 */
OP_FAILS struct op_error *op_refusal(const struct op_endpoint *endpoint,
				     long status, struct op_reader text);
#endif
