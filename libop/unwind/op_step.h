/*
 * op_step.h: from one frame's registers to its caller's, by a compact rule. It
 * calls nothing but the reader of the stack, and is also compiled for BPF.
 */
#ifndef OP_STEP_H
#define OP_STEP_H
#include <stdbool.h>
#include <stdint.h>

#ifdef __bpf__
#include "libop/unwind/bpf/op_user_memory.h"
#else
#include "libop/unwind/op_stack_view.h"
#endif

enum {
	OP_MAX_REGISTERS = 33,
	OP_MAX_SAVED = 12
};

/** Registers go by their DWARF numbers. */
struct op_registers {
	uint64_t pc;
	uint64_t known; /* a bit for each value */
	uint64_t values[OP_MAX_REGISTERS];
};

/** What a step needs to know of a CPU's calling convention. */
struct op_convention {
	uint8_t word_size;
	uint8_t sp, fp;
	/* What a call preserves. The return address comes first, then fp. */
	uint8_t saved_count, saved[OP_MAX_SAVED];
};

enum {
	OP_SAVED_RETURN,
	OP_SAVED_FP
};

enum op_rule_kind {
	OP_RULE_NONE, /* nothing tells where the caller is */
	OP_RULE_COMPACT,
	OP_RULE_ROOT, /* a thread's first frame */
	OP_RULE_GENERAL, /* it takes expressions: see op_cfi_step() */
	OP_RULE_SIGNAL, /* likewise, and the frame below was interrupted */
	/* The same without a table: all registers lie in order from the CFA on.
	 */
	OP_RULE_SAVED_CONTEXT,
};

enum op_rule_flags {
	/* No table says so: it was read from the code. */
	OP_RULE_INFERRED = 1 << 0,
	/* If a return address tops the stack, there is no frame yet, or any
	 * more. */
	OP_RULE_MAY_BE_FRAMELESS = 1 << 1,
	/* The address ends a call instruction, or else a return may lead there.
	 */
	OP_RULE_ENDS_CALL = 1 << 2,
	/* The caller's stack pointer is at the CFA, or somewhere above it. */
	OP_RULE_HIDES_SP = 1 << 3,
	/* That return address on top may as well be an old one, in a local. */
	OP_RULE_MAY_BE_STALE = 1 << 4,
};

enum {
	OP_UNCHANGED = 0,
	OP_UNKNOWN = INT16_MIN
};

/** The CFA is the caller's stack pointer. */
struct op_rule {
	uint8_t kind; /* enum op_rule_kind */
	uint8_t flags; /* of enum op_rule_flags */
	uint8_t cfa_register;
	int32_t cfa_offset;
	int16_t saved[OP_MAX_SAVED]; /* where each lies, from the CFA */
};

enum op_step_result {
	OP_STEP_DONE,
	OP_STEP_BEYOND_COPY,
	OP_STEP_INVALID,
};

static inline bool op_register_known(const struct op_registers *registers,
				     uint64_t number)
{
	return number < OP_MAX_REGISTERS && registers->known >> number & 1;
}

/**
 * Make @rule do without the stack pointer, if it can. A function's frame
 * pointer points at the old one, wherever that lies.
 */
static inline bool
op_hang_on_frame_pointer(const struct op_convention *convention,
			 struct op_rule *rule)
{
	int saved = rule->saved[OP_SAVED_FP];

	if (rule->kind != OP_RULE_COMPACT ||
	    rule->cfa_register != convention->sp)
		return rule->kind == OP_RULE_COMPACT;
	rule->cfa_register = convention->fp;
	rule->cfa_offset = -saved;
	return saved != OP_UNCHANGED && saved != OP_UNKNOWN;
}

/** Apply the compact @rule. @registers mean nothing after a failure. */
static inline enum op_step_result
op_step(const struct op_convention *convention, const struct op_rule *rule,
	struct op_stack_view stack, struct op_registers *registers)
{
	uint64_t *values = registers->values, known = 1ULL << convention->sp;
	uint64_t sp = values[convention->sp];

	uint64_t base = rule->cfa_register;

	if (!op_register_known(registers, base))
		return OP_STEP_INVALID;
	uint64_t cfa = values[base] + rule->cfa_offset;

	/* Only a return address in a register needs no room on the stack. */
	if (cfa < sp || (cfa == sp && rule->saved[OP_SAVED_RETURN]))
		return OP_STEP_INVALID;
#ifdef __bpf__
#pragma unroll
#endif
	for (int i = 0; i < convention->saved_count && i < OP_MAX_SAVED; i++) {
		unsigned int number = convention->saved[i];
		int offset = rule->saved[i];

		if (offset == OP_UNKNOWN)
			continue;
		/* An epilogue has popped what lies below the stack pointer. */
		if (offset == OP_UNCHANGED || cfa + offset < sp)
			known |= registers->known & 1ULL << number;
		else if (op_stack_read(stack, cfa + offset,
				       convention->word_size, &values[number]))
			known |= 1ULL << number;
		else if (i == OP_SAVED_RETURN)
			return OP_STEP_BEYOND_COPY;
	}
	unsigned int link = convention->saved[OP_SAVED_RETURN];

	if (!(known >> link & 1))
		return OP_STEP_INVALID;
	registers->pc = values[link];
	registers->known = known & ~(1ULL << link);
	values[convention->sp] = cfa;
	return OP_STEP_DONE;
}
#endif
