/* op_pt_functions.h: a trace's functions, one for each name. No locking. */
#ifndef OP_PT_FUNCTIONS_H
#define OP_PT_FUNCTIONS_H
#include "libop/pt/op_pt.h"

/** Zeroed but for globs. */
struct op_pt_functions {
	const struct op_texts *globs; /* or NULL */
	struct op_strings symbols;
	OP_VECTOR(struct op_pt_function *) all; /* in the order of those */
	struct op_buffer scratch;
};

struct op_error *op_pt_function_at(struct op_pt_functions *functions,
				   const struct op_location *location,
				   const struct op_pt_function **ret);
void op_pt_functions_clear(struct op_pt_functions *functions);
#endif
