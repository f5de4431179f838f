/* op_arm_decode.h: what an ARM or Thumb instruction does to the stack. */
#ifndef OP_ARM_DECODE_H
#define OP_ARM_DECODE_H
#include "libop/unwind/op_arm_frame.h"

enum op_arm_effect {
	OP_ARM_NOTHING, /* a conditional branch too: either way leads on */
	OP_ARM_UNCLEAR,
	OP_ARM_PUSH, /* the registers in mask */
	OP_ARM_POP, /* likewise; with the pc, it returns */
	OP_ARM_ADD, /* to = from + amount, for the stack and frame pointers */
	OP_ARM_CALL,
	OP_ARM_RETURN, /* through lr */
	OP_ARM_JUMP, /* by amount, from this instruction */
};

struct op_arm_instruction {
	enum op_arm_effect effect;
	uint8_t size, to, from;
	uint32_t mask;
	int32_t amount;
};

/** @word holds four bytes of code, as they lie in memory. */
struct op_arm_instruction op_arm_decode(uint32_t word);
struct op_arm_instruction op_thumb_decode(uint32_t word);
#endif
