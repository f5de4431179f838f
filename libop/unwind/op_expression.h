/* op_expression.h: the DWARF expressions of call frame information. */
#ifndef OP_EXPRESSION_H
#define OP_EXPRESSION_H
#include <elfutils/libdw.h>

#include "libop/unwind/op_step.h"

struct op_expression_input {
	const struct op_convention *convention;
	const struct op_registers *registers;
	struct op_stack_view stack;
	uint64_t cfa;
};

/** What @ops leave on top. Branches are refused, so this always ends. */
enum op_step_result op_evaluate(const struct op_expression_input *input,
				const Dwarf_Op *ops, size_t count,
				uint64_t *ret);
#endif
