/* op_gate.h: which changes of a comparison fail --fail-above. */
#ifndef OP_GATE_H
#define OP_GATE_H
#include "libop/query/op_comparison.h"

/** Set the flags of @comparison's functions and whole, once they are judged. */
struct op_error *op_apply_gate(struct op_comparison *comparison,
			       struct op_judge *judge, double risk);
#endif
