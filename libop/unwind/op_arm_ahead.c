#include "libop/unwind/op_arm_ahead.h"

#include <stdlib.h>

#include "libop/unwind/op_arm_decode.h"

enum {
	WORD = 4,
	MAX_INSTRUCTIONS = 512,
	MAX_PATHS = 32,
	BEHIND = 16,
	NEAR = 8192,
	MAX_OFFSET = 1 << 28
};

/* One way that the code may take. A base of pc stands for an unknown value. */
struct ahead {
	size_t at;
	struct op_arm_frame frame;
	/* What the registers that a frame may hang on will hold. */
	struct op_arm_value values[OP_ARM_REGISTERS];
	uint32_t pushed; /* so they have their caller's values yet */
};

struct search {
	const struct op_cpu *cpu;
	const struct op_code_window *code;
	bool thumb;
	struct op_rule at_calls;
	int instructions_left;
	bool goes_on; /* with its frame, beyond what is in sight */
	size_t count; /* of paths; the first starts at the sample */
	struct ahead paths[MAX_PATHS];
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
	return instruction->to != OP_ARM_PC;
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

/* Without a table, the prologue before the call must tell. */
static struct op_rule rule_at_call(const struct search *search, size_t end)
{
	struct op_code_window call = *search->code;

	if (search->at_calls.kind)
		return search->at_calls;
	call.address += end - 1 - call.at;
	call.at = end - 1;
	call.is_return = true;
	return op_arm_look_back(search->cpu, &call);
}

static void add_path(struct search *search, const struct ahead *from,
		     const struct op_arm_instruction *jump)
{
	size_t at = from->at + jump->amount;

	/* Tail calls are seldom conditional, and take the long encoding. */
	search->goes_on |= at >= search->code->size &&
			   abs(jump->amount) < NEAR &&
			   (jump->effect == OP_ARM_BRANCH || jump->size < WORD);
	for (size_t i = 0; i < search->count; i++)
		if (search->paths[i].at == at)
			return;
	if (at >= search->code->size || search->count == MAX_PATHS)
		return;
	search->paths[search->count] = *from;
	search->paths[search->count++].at = at;
}

/* False if the path ends without telling anything. */
static bool follow(struct search *search, size_t path, struct op_rule *ret)
{
	const struct op_cpu *cpu = search->cpu;
	struct ahead ahead = search->paths[path];
	struct op_arm_instruction next;

	for (; search->instructions_left > 0 && ahead.at < search->code->size;
	     ahead.at += next.size) {
		search->instructions_left--;
		next = op_arm_instruction_at(search->code, search->thumb,
					     ahead.at);
		search->goes_on |= next.needs_frame && !ahead.pushed;
		switch (next.effect) {
		case OP_ARM_PUSH:
			/* A jump came before this prologue, which may be
			 * another function's. */
			if (path && next.mask >> OP_ARM_LR) {
				*ret = finish(cpu, &search->paths[path]);
				return true;
			}
			ahead.pushed |= next.mask;
			ahead.frame.sp.offset -=
				WORD * __builtin_popcount(next.mask);
			break;
		case OP_ARM_POP:
			op_arm_frame_pop(&ahead.frame, next.mask);
			if (!(next.mask >> OP_ARM_PC))
				break;
			/* fall through */
		case OP_ARM_RETURN:
			*ret = finish(cpu, &ahead);
			return true;
		case OP_ARM_CALL:
			*ret = finish_at_call(
				cpu, &ahead,
				rule_at_call(search, ahead.at + next.size));
			return ret->kind;
		case OP_ARM_UNCLEAR:
			ahead.frame.sp.base = OP_ARM_PC;
			break;
		case OP_ARM_BRANCH:
			add_path(search, &ahead, &next);
			break;
		case OP_ARM_ADD:
			if (add(&ahead, &next))
				break;
			/* fall through */
		case OP_ARM_JUMP:
		case OP_ARM_LEAVE:
			/* With lr popped, this is a tail call. */
			if (ahead.frame.popped >> OP_ARM_LR & 1) {
				*ret = finish(cpu, &ahead);
				return true;
			}
			if (next.effect == OP_ARM_JUMP)
				add_path(search, &ahead, &next);
			return false;
		case OP_ARM_NOTHING:
			break;
		}
	}
	search->goes_on = true;
	return false;
}

/*
 * Every path leads out of sight, by a tail call or to a distant part of the
 * function. Only the instructions that led here can tell which.
 */
static struct op_rule look_behind(struct search *search)
{
	const struct op_code_window *code = search->code;
	size_t at = code->at;

	for (int left = BEHIND; left && at >= WORD; left--) {
		size_t end = at;

		at = op_arm_previous(code, search->thumb, at);
		struct op_arm_instruction last =
			op_arm_instruction_at(code, search->thumb, at);

		search->goes_on |= last.needs_frame;
		if (last.effect == OP_ARM_CALL)
			return rule_at_call(search, end);
		if (last.effect == OP_ARM_POP && last.mask >> OP_ARM_LR == 1)
			return search->cpu->frameless;
		if (last.effect != OP_ARM_NOTHING &&
		    last.effect != OP_ARM_BRANCH &&
		    (last.effect != OP_ARM_ADD || last.to == OP_ARM_SP))
			break;
	}
	/* Little of a function runs without its frame, if it has one. */
	bool has_no_frame = search->at_calls.cfa_register == OP_ARM_SP &&
			    !search->at_calls.cfa_offset;

	return has_no_frame || search->goes_on ? search->at_calls :
						 (struct op_rule){};
}

struct op_rule op_arm_look_ahead(const struct op_cpu *cpu,
				 const struct op_code_window *code,
				 struct op_rule at_calls)
{
	struct search search = {
		.cpu = cpu,
		.code = code,
		.thumb = op_arm_is_thumb(code),
		.at_calls = at_calls,
		.instructions_left = MAX_INSTRUCTIONS,
		.count = 1,
		.paths = { { .at = code->at, .frame = op_arm_frame_start() } }
	};
	struct op_rule rule;

	for (int i = 0; i < OP_ARM_REGISTERS; i++)
		search.paths->values[i].base = i;
	for (size_t path = 0; path < search.count; path++)
		if (follow(&search, path, &rule))
			return rule;
	return look_behind(&search);
}
