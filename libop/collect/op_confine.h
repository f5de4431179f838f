/* op_confine.h: the settings that a collector's process gives itself. */
#ifndef OP_CONFINE_H
#define OP_CONFINE_H
#include "libop/perf/op_inbox.h"

void op_tune_heap(void);
/** Give up capabilities and core dumps, bound memory, and start @inbox. */
struct op_error *op_confine(struct op_inbox *inbox);
#endif
