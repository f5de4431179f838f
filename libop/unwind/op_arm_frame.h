/*
 * op_arm_frame.h: what popping a 32-bit ARM frame does, in terms of the
 * registers as they are now. Both .ARM.exidx and real epilogues are followed
 * this way.
 */
#ifndef OP_ARM_FRAME_H
#define OP_ARM_FRAME_H
#include "libop/unwind/op_cpu.h"

enum {
	OP_ARM_THUMB_FP = 7,
	OP_ARM_FP = 11,
	OP_ARM_SP = 13,
	OP_ARM_LR,
	OP_ARM_PC,
	OP_ARM_REGISTERS
};

/** The present value of a register, plus an offset. */
struct op_arm_value {
	uint8_t base;
	int32_t offset;
};

struct op_arm_frame {
	struct op_arm_value sp;
	/* Which registers were popped, from where; the pc counts as lr. */
	uint32_t popped;
	struct op_arm_value from[OP_ARM_REGISTERS];
};

static inline struct op_arm_frame op_arm_frame_start(void)
{
	return (struct op_arm_frame){ .sp.base = OP_ARM_SP };
}

/** Pop the registers whose bits are in @mask. */
void op_arm_frame_pop(struct op_arm_frame *frame, uint32_t mask);
/** The rule for returning now, or OP_RULE_NONE if no compact rule says that. */
struct op_rule op_arm_frame_rule(const struct op_cpu *cpu,
				 const struct op_arm_frame *frame);

/**
 * The rule that the @count bytes of an .ARM.exidx entry give. It holds where
 * the function makes calls, not in its prologue or epilogue.
 */
struct op_rule op_arm_exidx_rule(const struct op_cpu *cpu,
				 const unsigned char *bytes, size_t count);
#endif
