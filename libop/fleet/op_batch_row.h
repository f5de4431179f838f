/* op_batch_row.h: the row of the table "batches" that makes a batch count. */
#ifndef OP_BATCH_ROW_H
#define OP_BATCH_ROW_H
#include "libop/fleet/op_outbox.h"

/** Add the row for the run at position @run of @shipment. */
void op_batch_row_write(struct op_native *rows,
			const struct op_shipment *shipment, uint32_t run,
			const struct op_push_labels *labels);
#endif
