#include "libop/unwind/op_expression.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 16,
	MAX_OPS = 64
};

struct machine {
	uint64_t values[MAX_DEPTH + 1];
	size_t depth;
};

static bool read_register(const struct op_expression_input *input,
			  uint64_t number, uint64_t offset, uint64_t *ret)
{
	const struct op_registers *registers = input->registers;

	if (number < OP_MAX_REGISTERS && op_register_known(registers, number))
		*ret = registers->values[number] + offset;
	/* x86 has its program counter in the column of the return address. */
	else if (number == input->convention->saved[OP_SAVED_RETURN])
		*ret = registers->pc + offset;
	else
		return false;
	return true;
}

/* False if @op is not of those that only push, or its register is unknown. */
static bool operand(const struct op_expression_input *input, const Dwarf_Op *op,
		    uint64_t *ret)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		*ret = op->atom - DW_OP_lit0;
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		*ret = op->number;
		return true;
	case DW_OP_call_frame_cfa:
		*ret = input->cfa;
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(input, op->atom - DW_OP_breg0, op->number,
				     ret);
	case DW_OP_bregx:
		return read_register(input, op->number, op->number2, ret);
	case DW_OP_regx:
		return read_register(input, op->number, 0, ret);
	default:
		return false;
	}
}

static bool combine(unsigned int atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left <<= right & 63;
		return true;
	case DW_OP_shr:
		*left >>= right & 63;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_lt:
		*left = (int64_t)*left < (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

static enum op_step_result execute(const struct op_expression_input *input,
				   const Dwarf_Op *op, struct machine *machine)
{
	unsigned int word_size = input->convention->word_size;
	uint64_t *top = &machine->values[machine->depth];

	if (machine->depth < MAX_DEPTH && operand(input, op, top + 1)) {
		machine->depth++;
		return OP_STEP_DONE;
	}
	if (!machine->depth)
		return OP_STEP_INVALID;
	if (op->atom == DW_OP_deref)
		return op_stack_read(input->stack,
				     word_size == 8 ? *top : (uint32_t)*top,
				     word_size, top) ?
			       OP_STEP_DONE :
			       OP_STEP_BEYOND_COPY;
	if (op->atom == DW_OP_plus_uconst)
		*top += op->number;
	else if (op->atom != DW_OP_stack_value &&
		 (--machine->depth == 0 || !combine(op->atom, top - 1, *top)))
		return OP_STEP_INVALID;
	return OP_STEP_DONE;
}

enum op_step_result op_evaluate(const struct op_expression_input *input,
				const Dwarf_Op *ops, size_t count,
				uint64_t *ret)
{
	struct machine machine = {};

	if (!count || count > MAX_OPS)
		return OP_STEP_INVALID;
	for (size_t i = 0; i < count; i++) {
		enum op_step_result result = execute(input, &ops[i], &machine);

		if (result != OP_STEP_DONE)
			return result;
	}
	*ret = machine.values[machine.depth];
	if (input->convention->word_size == 4)
		*ret = (uint32_t)*ret;
	return OP_STEP_DONE;
}
