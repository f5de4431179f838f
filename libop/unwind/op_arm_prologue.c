/*
 * Most 32-bit ARM code that is not C++ has no table at all. A function that
 * makes calls starts by pushing lr, and then sizes its frame once.
 */
#include "libop/unwind/op_arm_ahead.h"
#include "libop/unwind/op_arm_decode.h"

enum {
	WORD = 4,
	SPILL_REACH = 8,
	MAX_FRAME_SIZE = 1 << 24
};

static bool saves_link(struct op_arm_instruction instruction)
{
	return instruction.effect == OP_ARM_PUSH &&
	       instruction.mask >> OP_ARM_LR == 1;
}

static bool grows_stack(struct op_arm_instruction instruction)
{
	return instruction.effect == OP_ARM_PUSH ||
	       (instruction.effect == OP_ARM_ADD &&
		instruction.to == OP_ARM_SP &&
		(instruction.from != OP_ARM_SP || instruction.amount < 0));
}

/* Room for arguments that came in registers is made before lr is pushed. */
static int32_t spilled_before(const struct op_code_window *code, bool thumb,
			      size_t at)
{
	for (int left = SPILL_REACH; left && at >= (thumb ? 2U : WORD);
	     left--) {
		at = at < WORD ? 0 : op_arm_previous(code, thumb, at);
		struct op_arm_instruction before =
			op_arm_instruction_at(code, thumb, at);

		if (before.effect == OP_ARM_PUSH)
			return WORD * __builtin_popcount(before.mask);
		if (grows_stack(before))
			return before.amount >= -4 * WORD &&
					       before.from == OP_ARM_SP ?
				       -before.amount :
				       0;
		if (before.effect != OP_ARM_NOTHING &&
		    before.effect != OP_ARM_ADD)
			break;
	}
	return 0;
}

/* Fails if the stack may grow after the prologue, or @end is no boundary. */
static struct op_rule follow(const struct op_cpu *cpu,
			     const struct op_code_window *code, bool thumb,
			     size_t at, size_t end)
{
	struct op_arm_instruction next = op_arm_instruction_at(code, thumb, at);
	struct op_arm_frame frame = op_arm_frame_start();
	int32_t spilled = spilled_before(code, thumb, at);
	uint32_t pushed = next.mask;
	bool in_prologue = true;

	for (at += next.size; at < end; at += next.size) {
		next = op_arm_instruction_at(code, thumb, at);
		if (next.effect == OP_ARM_UNCLEAR ||
		    frame.sp.offset > MAX_FRAME_SIZE ||
		    (grows_stack(next) &&
		     (!in_prologue || next.from != OP_ARM_SP ||
		      next.amount < -MAX_FRAME_SIZE)))
			return (struct op_rule){};
		if (grows_stack(next))
			frame.sp.offset -= next.amount;
		else if (next.effect != OP_ARM_NOTHING &&
			 next.effect != OP_ARM_BRANCH &&
			 next.effect != OP_ARM_ADD)
			in_prologue = false;
	}
	op_arm_frame_pop(&frame, pushed);
	frame.sp.offset += spilled;
	struct op_rule rule = op_arm_frame_rule(cpu, &frame);

	rule.flags = OP_RULE_INFERRED;
	return at == end ? rule : (struct op_rule){};
}

static bool is_bare_leaf(const struct op_code_window *code, bool thumb)
{
	struct op_arm_instruction next;

	for (size_t at = 0; at < code->at; at += next.size) {
		next = op_arm_instruction_at(code, thumb, at);
		if (grows_stack(next) || next.effect == OP_ARM_UNCLEAR ||
		    next.effect == OP_ARM_CALL)
			return false;
	}
	return code->from_start && !code->is_return;
}

struct op_rule op_arm_look_back(const struct op_cpu *cpu,
				const struct op_code_window *code)
{
	bool thumb = op_arm_is_thumb(code);
	size_t end = code->at + code->is_return, step = thumb ? 2 : WORD;

	if (is_bare_leaf(code, thumb))
		return cpu->frameless;
	if (end > code->size)
		return (struct op_rule){};
	for (size_t at = end; at >= step;) {
		at -= step;
		if (!saves_link(op_arm_instruction_at(code, thumb, at)))
			continue;
		/* It may be the second half of a longer instruction. */
		if (thumb && at >= 2 &&
		    op_arm_previous(code, true, at + 2) != at)
			continue;
		return follow(cpu, code, thumb, at, end);
	}
	return (struct op_rule){};
}
