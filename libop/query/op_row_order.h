/* op_row_order.h: the order of a report's rows. Serves op_report_build(). */
#ifndef OP_ROW_ORDER_H
#define OP_ROW_ORDER_H
#include "libop/query/op_report.h"

/** Sort the children and give each row its own, before any row has moved. */
void op_order_children(struct op_report *report);
/** Sort the rows, which have their labels. */
void op_order_rows(struct op_report *report);
#endif
