#include "libop/unwind/op_arm_ahead.h"

#include "libop/unwind/op_arm_decode.h"

enum {
	WORD = 4,
	MAX_INSTRUCTIONS = 256,
	MAX_OFFSET = 1 << 28
};

struct ahead {
	struct op_arm_frame frame;
	/* What the registers that a frame may hang on will hold. */
	struct op_arm_value values[OP_ARM_REGISTERS];
	uint32_t pushed; /* so they have their caller's values yet */
};

static bool add(struct ahead *ahead,
		const struct op_arm_instruction *instruction)
{
	ahead->values[OP_ARM_SP] = ahead->frame.sp;
	struct op_arm_value sum = ahead->values[instruction->from];

	if (__builtin_add_overflow(sum.offset, instruction->amount,
				   &sum.offset) ||
	    sum.offset > MAX_OFFSET || sum.offset < -MAX_OFFSET)
		sum = (struct op_arm_value){ .base = OP_ARM_PC };
	ahead->values[instruction->to] = sum;
	ahead->frame.sp = ahead->values[OP_ARM_SP];
	return instruction->to != OP_ARM_PC &&
	       ahead->frame.sp.base != OP_ARM_PC;
}

static struct op_rule finish(const struct op_cpu *cpu, struct ahead *ahead)
{
	ahead->frame.popped &= ~ahead->pushed;
	return op_arm_frame_rule(cpu, &ahead->frame);
}

static struct op_rule finish_at_call(const struct op_cpu *cpu,
				     struct ahead *ahead, struct op_rule rule)
{
	struct op_arm_frame *frame = &ahead->frame;

	/* One that has yet to save lr was called from where lr points. */
	if (ahead->pushed >> OP_ARM_LR & 1 && !rule.saved[OP_SAVED_RETURN])
		return cpu->frameless;
	if (rule.kind != OP_RULE_COMPACT)
		return rule;
	if (rule.cfa_register != OP_ARM_SP)
		frame->sp = ahead->values[rule.cfa_register];
	frame->sp.offset += rule.cfa_offset;
	for (int i = 0; i < cpu->convention.saved_count; i++) {
		unsigned int number = cpu->convention.saved[i];

		if (!rule.saved[i])
			continue;
		frame->popped |= 1U << number;
		frame->from[number] = (struct op_arm_value){
			frame->sp.base, frame->sp.offset + rule.saved[i]
		};
	}
	return finish(cpu, ahead);
}

struct op_rule op_arm_look_ahead(const struct op_cpu *cpu,
				 const struct op_code_window *code,
				 struct op_rule at_calls)
{
	bool thumb = op_arm_is_thumb(code);
	struct ahead ahead = { .frame = op_arm_frame_start() };
	size_t at = code->at;

	for (int i = 0; i < OP_ARM_REGISTERS; i++)
		ahead.values[i].base = i;
	for (int left = MAX_INSTRUCTIONS; left && at < code->size; left--) {
		struct op_arm_instruction next =
			op_arm_instruction_at(code, thumb, at);

		if (next.effect == OP_ARM_PUSH) {
			ahead.pushed |= next.mask;
			ahead.frame.sp.offset -=
				WORD * __builtin_popcount(next.mask);
		} else if (next.effect == OP_ARM_POP) {
			op_arm_frame_pop(&ahead.frame, next.mask);
		}
		if (next.effect == OP_ARM_RETURN ||
		    (next.effect == OP_ARM_POP && next.mask >> OP_ARM_PC))
			return finish(cpu, &ahead);
		if (next.effect == OP_ARM_CALL ||
		    next.effect == OP_ARM_UNCLEAR ||
		    next.effect == OP_ARM_LEAVE ||
		    (next.effect == OP_ARM_ADD && !add(&ahead, &next)))
			break;
		at += next.effect == OP_ARM_JUMP ? (size_t)next.amount :
						   next.size;
	}
	/* With lr popped and no return, it ends in a tail call. */
	if (ahead.frame.popped >> OP_ARM_LR & 1)
		return finish(cpu, &ahead);
	return finish_at_call(cpu, &ahead, at_calls);
}
