/*
 * op_arm_ahead.h: the rule at any instruction of 32-bit ARM code. .ARM.exidx
 * describes a frame only where it makes calls, so the code is followed from the
 * sampled instruction to the next call or return.
 */
#ifndef OP_ARM_AHEAD_H
#define OP_ARM_AHEAD_H
#include "libop/unwind/op_arm_frame.h"

/** @at_calls is the function's rule from .ARM.exidx, or OP_RULE_NONE to
 * read the prologue instead. */
struct op_rule op_arm_look_ahead(const struct op_cpu *cpu,
				 const struct op_code_window *code,
				 struct op_rule at_calls);
/** The rule at a call, or in a function's body, from the prologue before it. */
struct op_rule op_arm_look_back(const struct op_cpu *cpu,
				const struct op_code_window *code);
#endif
