/* op_arm_decode.h: what an ARM or Thumb instruction does to the stack. */
#ifndef OP_ARM_DECODE_H
#define OP_ARM_DECODE_H
#include "libop/unwind/op_arm_frame.h"

enum op_arm_effect {
	OP_ARM_NOTHING,
	OP_ARM_UNCLEAR, /* it sets the stack pointer in some other way */
	OP_ARM_LEAVE, /* for somewhere that is not known */
	OP_ARM_PUSH, /* the registers in mask */
	OP_ARM_POP, /* likewise; with the pc, it returns */
	OP_ARM_ADD, /* to = from + amount, for the stack and frame pointers */
	OP_ARM_CALL,
	OP_ARM_RETURN, /* through lr */
	OP_ARM_JUMP, /* by amount, from this instruction */
	OP_ARM_BRANCH, /* likewise, or else on to the next */
};

struct op_arm_instruction {
	enum op_arm_effect effect;
	uint8_t size, to, from;
	bool needs_frame; /* it surely names a register that must be saved first
			   */
	uint32_t mask;
	int32_t amount;
};

/** Samples do not tell the mode, so the code must. */
bool op_arm_is_thumb(const struct op_code_window *code);
/** The instruction at the offset @at, which lies within @code. */
struct op_arm_instruction
op_arm_instruction_at(const struct op_code_window *code, bool thumb, size_t at);
/** Where the instruction starts that ends at @at, which is at least 4. */
size_t op_arm_previous(const struct op_code_window *code, bool thumb,
		       size_t at);
#endif
