#include <elf.h>

#include "libop/unwind/op_conventions.h"
#include "libop/unwind/op_cpu.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31,
	INSTRUCTION_SIZE = 4,
	MAX_INSTRUCTIONS = 256,
	MAX_PATHS = 32
};

static uint32_t instruction_at(const unsigned char *code, size_t at)
{
	uint32_t word;

	memcpy(&word, code + at, sizeof(word));
	return word;
}

/* bl; blr; and blr with a signed pointer. */
static bool is_call(uint32_t word)
{
	return word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000 ||
	       (word & 0xfefff800) == 0xd63f0800;
}

static bool is_return(uint32_t word)
{
	return (word & 0xfffff000) == 0xd65f0000;
}

/* add x29, sp, #n */
static bool sets_frame(uint32_t word)
{
	return (word & 0xffc003ff) == 0x910003fd;
}

/* ldp or ldr of x30, from the stack */
static bool restores_link(uint32_t word)
{
	return (word & 0xfe407fe0) == 0xa8407be0 ||
	       (word & 0xfe4003ff) == 0xa84003fe ||
	       (word & 0xfec003ff) == 0xf84003fe;
}

/* b; and br, with or without a signed pointer. */
static bool never_goes_on(uint32_t word)
{
	return word >> 26 == 5 || (word & 0xfefff000) == 0xd61f0000 ||
	       is_return(word);
}

/* How far b, b.cond, cbz, cbnz, tbz or tbnz leads; else 0. */
static int32_t branch_distance(uint32_t word)
{
	if (word >> 26 == 5)
		return (int32_t)(word << 6) >> 4;
	if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a)
		return (int32_t)(word >> 5 << 13) >> 11;
	return (word >> 25 & 0x3f) == 0x1b ? (int32_t)(word >> 5 << 18) >> 16 :
					     0;
}

static bool ends_with_call(const struct op_cpu *cpu, const unsigned char *code,
			   size_t size)
{
	(void)cpu;
	return size >= INSTRUCTION_SIZE &&
	       is_call(instruction_at(code, size - INSTRUCTION_SIZE));
}

/* Where the return address is. */
enum link {
	UNDECIDED,
	IN_REGISTER,
	ON_STACK
};

struct paths {
	size_t starts[MAX_PATHS], count;
};

static void add_path(struct paths *paths, size_t start)
{
	for (size_t i = 0; i < paths->count; i++)
		if (paths->starts[i] == start)
			return;
	if (paths->count < MAX_PATHS)
		paths->starts[paths->count++] = start;
}

/* Any way that the code may take will do, even into a tail call. */
static enum link look_ahead(const struct op_code_window *code)
{
	struct paths paths = { { code->at }, 1 };
	int left = MAX_INSTRUCTIONS;

	for (size_t i = 0; i < paths.count; i++)
		for (size_t at = paths.starts[i];
		     at < code->size && code->size - at >= INSTRUCTION_SIZE &&
		     left-- > 0;
		     at += INSTRUCTION_SIZE) {
			uint32_t word = instruction_at(code->bytes, at);

			if (sets_frame(word) || is_return(word))
				return IN_REGISTER;
			if (is_call(word) || restores_link(word))
				return ON_STACK;
			if (branch_distance(word))
				add_path(&paths, at + branch_distance(word));
			if (never_goes_on(word))
				break;
		}
	return UNDECIDED;
}

/* What the instructions did that run straight up to here. */
static enum link look_behind(const struct op_code_window *code)
{
	for (size_t at = code->at; at >= INSTRUCTION_SIZE;) {
		uint32_t word =
			instruction_at(code->bytes, at -= INSTRUCTION_SIZE);

		if (restores_link(word))
			return IN_REGISTER;
		if (is_call(word) || sets_frame(word))
			return ON_STACK;
		if (never_goes_on(word))
			break;
	}
	return UNDECIDED;
}

/* Without a table, only the frame pointer and the link register are known. */
static struct op_rule infer(const struct op_cpu *cpu,
			    const struct op_code_window *code)
{
	struct op_rule linked = cpu->frameless;
	bool has_frame = code->is_generated, has_called = false;

	if (code->is_stub || (code->from_start && !code->at))
		return cpu->frameless;
	for (size_t at = 0;
	     code->from_start && at + INSTRUCTION_SIZE <= code->at;
	     at += INSTRUCTION_SIZE) {
		has_frame |= sets_frame(instruction_at(code->bytes, at));
		has_called |= is_call(instruction_at(code->bytes, at));
	}
	linked.flags |= OP_RULE_HIDES_SP;
	enum link link = code->is_return  ? ON_STACK :
			 look_ahead(code) ?:
					    look_behind(code);

	if (link == IN_REGISTER ||
	    (!code->is_return && code->from_start && !has_frame && !has_called))
		return linked;
	/* A JIT compiler's jumps through a register are seldom tail calls. */
	return has_frame && (link == ON_STACK || code->is_generated) ?
		       cpu->framed :
		       (struct op_rule){};
}

/* A signature fills the bits above those that addresses have on this kernel. */
static uint64_t code_address(uint64_t address)
{
	uint64_t own_stack = (uintptr_t)&address;

	return address & UINT64_MAX >> __builtin_clzll(own_stack);
}

/* mov x8, #__NR_rt_sigreturn; svc #0. The offset is that of sigcontext's regs.
 */
static int32_t signal_context(const unsigned char *code, size_t size)
{
	return size >= 8 && instruction_at(code, 0) == 0xd2801168 &&
			       instruction_at(code, 4) == 0xd4000001 ?
		       312 :
		       0;
}

/*
 * glibc's lazy binding on arm64 leaves out what the PLT pushed, and so claims
 * that its return address lies in its caller's frame.
 */
static void take_in_return_address(struct op_rule *rule)
{
	int missing = rule->saved[OP_SAVED_RETURN] == 8 ? 16 : 0;

	rule->cfa_offset += missing;
	for (int i = 0; i < OP_MAX_SAVED; i++)
		if (rule->saved[i] > OP_UNKNOWN + missing &&
		    rule->saved[i] != OP_UNCHANGED)
			rule->saved[i] -= missing;
}

/*
 * Both tasks return from clone() under the old one's rule. The new one clears
 * its frame pointer before it calls anything.
 */
static bool is_on_new_stack(const struct op_registers *registers)
{
	enum {
		RESULT = 0,
		NEW_STACK = 1,
		CALL_NUMBER = 8,
		CLONE = 220
	};
	const uint64_t *values = registers->values;

	return values[CALL_NUMBER] == CLONE && !values[RESULT] &&
	       values[NEW_STACK] == values[SP] && values[FP];
}

#define U OP_UNKNOWN

const struct op_cpu op_cpu_arm64 = {
	.machine = EM_AARCH64,
	.convention = OP_ARM64_CONVENTION,
	.register_count = 32,
	.sampled_as = { 0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10,
			11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
			22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	.sampled_pc = 32,
	.frameless = { OP_RULE_COMPACT, OP_RULE_INFERRED, SP, 0, {} },
	.framed = { OP_RULE_COMPACT,
		    OP_RULE_INFERRED | OP_RULE_HIDES_SP,
		    FP,
		    16,
		    { -8, -16, U, U, U, U, U, U, U, U, U, U } },
	.ends_with_call = ends_with_call,
	.infer = infer,
	.landing_pad_size = 4,
	.mend_rule = take_in_return_address,
	.code_address = code_address,
	.signal_context = signal_context,
	.is_on_new_stack = is_on_new_stack,
};
