#include "libop/unwind/op_cfi.h"

#include <dwarf.h>

#include "libop/unwind/op_expression.h"

/* Where one register's old value is. No ops mean that it has no place. */
struct place {
	Dwarf_Op storage[3], *ops;
	size_t count;
};

static bool find_place(Dwarf_Frame *row, int number, struct place *ret)
{
	return !dwarf_frame_register(row, number, ret->storage, &ret->ops,
				     &ret->count);
}

static bool is_undefined(const struct place *place)
{
	return !place->count && place->ops;
}

/* libdw calls some preserved registers undefined until they are saved. */
static bool compact_place(const struct place *place, int16_t *ret)
{
	const Dwarf_Op *ops = place->ops;

	*ret = OP_UNCHANGED;
	if (!place->count)
		return true;
	if (place->count != 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    ops[1].atom != DW_OP_plus_uconst)
		return false;
	*ret = (int16_t)ops[1].number;
	return (uint64_t)*ret == ops[1].number && *ret != OP_UNKNOWN;
}

static bool compact_cfa(Dwarf_Frame *row, struct op_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_bregx || ops->number >= OP_MAX_REGISTERS)
		return false;
	rule->cfa_register = ops->number;
	rule->cfa_offset = (int32_t)ops->number2;
	return (uint64_t)rule->cfa_offset == ops->number2;
}

/* Code that switches stacks says where the caller's stack pointer is. */
static bool has_own_sp(const struct op_convention *convention, Dwarf_Frame *row)
{
	struct place place;

	return find_place(row, convention->sp, &place) && place.count &&
	       !(place.count == 2 &&
		 place.ops[0].atom == DW_OP_call_frame_cfa &&
		 place.ops[1].atom == DW_OP_stack_value);
}

struct op_rule op_cfi_rule(const struct op_cpu *cpu, Dwarf_Frame *row)
{
	const struct op_convention *convention = &cpu->convention;
	struct op_rule rule = { .kind = OP_RULE_COMPACT };
	struct place place;
	bool is_signal;
	int link = dwarf_frame_info(row, NULL, NULL, &is_signal);

	if (link < 0 || !find_place(row, link, &place))
		return (struct op_rule){ .kind = OP_RULE_NONE };
	if (is_signal || is_undefined(&place))
		return (struct op_rule){ .kind = is_signal ? OP_RULE_SIGNAL :
							     OP_RULE_ROOT };
	bool is_compact = link == convention->saved[OP_SAVED_RETURN] &&
			  compact_cfa(row, &rule) &&
			  !has_own_sp(convention, row);

	for (int i = 0; is_compact && i < convention->saved_count; i++)
		is_compact = find_place(row, convention->saved[i], &place) &&
			     compact_place(&place, &rule.saved[i]);
	if (cpu->mend_rule)
		cpu->mend_rule(&rule);
	return is_compact ? rule : (struct op_rule){ .kind = OP_RULE_GENERAL };
}

static bool is_preserved(const struct op_convention *convention, int number)
{
	return memchr(convention->saved, number, convention->saved_count);
}

/*
 * In a function that realigns its stack, gcc's table still finds registers by
 * the frame pointer after the epilogue has made that the caller's.
 */
static bool is_outdated(const struct op_expression_input *input,
			const struct place *place)
{
	const struct op_convention *convention = input->convention;
	const uint64_t *values = input->registers->values;
	unsigned int last = place->ops[place->count - 1].atom;

	return last == DW_OP_breg0 + (unsigned int)convention->fp &&
	       (values[convention->fp] < values[convention->sp] ||
		values[convention->fp] >= input->cfa);
}

static enum op_step_result restore(const struct op_expression_input *input,
				   Dwarf_Frame *row, int number, uint64_t *ret)
{
	const struct op_convention *convention = input->convention;
	const struct op_registers *registers = input->registers;
	struct place place;
	uint64_t address;

	if (!find_place(row, number, &place))
		return OP_STEP_INVALID;
	if (place.count && !is_outdated(input, &place)) {
		unsigned int last = place.ops[place.count - 1].atom;
		enum op_step_result result =
			op_evaluate(input, place.ops, place.count, ret);

		if (result != OP_STEP_DONE || last == DW_OP_stack_value ||
		    last == DW_OP_regx)
			return result;
		address = *ret;
		if (address >= registers->values[convention->sp])
			return op_stack_read(input->stack, address,
					     convention->word_size, ret) ?
				       OP_STEP_DONE :
				       OP_STEP_BEYOND_COPY;
	}
	if (!is_preserved(convention, number) ||
	    !op_register_known(registers, number))
		return OP_STEP_INVALID;
	*ret = registers->values[number];
	return OP_STEP_DONE;
}

enum op_step_result op_cfi_step(const struct op_cpu *cpu, Dwarf_Frame *row,
				struct op_stack_view stack,
				struct op_registers *registers)
{
	const struct op_registers before = *registers;
	struct op_expression_input input = { &cpu->convention, &before, stack,
					     0 };
	unsigned int sp = cpu->convention.sp;
	bool is_signal;
	int link = dwarf_frame_info(row, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count))
		return OP_STEP_INVALID;
	enum op_step_result result =
		op_evaluate(&input, ops, count, &input.cfa);

	if (result == OP_STEP_DONE)
		result = restore(&input, row, link, &registers->pc);
	if (result != OP_STEP_DONE)
		return result;
	registers->known = 0;
	for (int i = 0; i < cpu->register_count; i++)
		if (i != link && restore(&input, row, i,
					 &registers->values[i]) == OP_STEP_DONE)
			registers->known |= 1ULL << i;
	if (!op_register_known(registers, sp))
		registers->values[sp] = input.cfa;
	registers->known |= 1ULL << sp;
	/* A signal may have come on another stack; anything else must climb. */
	return is_signal || registers->values[sp] >= before.values[sp] ?
		       OP_STEP_DONE :
		       OP_STEP_INVALID;
}
