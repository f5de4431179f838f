#include <elf.h>

#include "libop/unwind/op_conventions.h"
#include "libop/unwind/op_cpu.h"
#include "libutil/op_scope.h"

/* A prologue may follow an endbr and a check of the stack's limit. */
enum {
	PROLOGUE_SIZE = 8,
	EPILOGUE_SIZE = 48, /* compilers move other instructions into it */
	GENERATED_LOOKBACK = 512,
	GENERATED_LOOKAHEAD = 64
};

enum {
	PUSH_BP = 0x55,
	POP_BP = 0x5d,
	LEAVE = 0xc9,
	RET = 0xc3,
	RET_AND_POP = 0xc2,
	INT3 = 0xcc,
	REX_W = 0x48
};

/* The length of "call r/m" with this ModRM byte, and the SIB byte after it. */
static size_t indirect_call_size(unsigned int modrm, unsigned int sib)
{
	unsigned int mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool is_absolute = !mode && (has_sib ? sib & 7 : base) == 5;

	if ((modrm >> 3 & 7) != 2)
		return 0;
	return 2 + has_sib + (mode == 1) + (mode == 2 || is_absolute ? 4 : 0);
}

static bool ends_with_call(const struct op_cpu *cpu, const unsigned char *code,
			   size_t size)
{
	const unsigned char *end = code + size;

	(void)cpu;
	if (size >= 5 && end[-5] == 0xe8)
		return true;
	for (size_t length = 2; length <= 7 && length <= size; length++) {
		const unsigned char *call = end - length;

		if (call[0] == 0xff &&
		    indirect_call_size(call[1], length > 2 ? call[2] : 0) ==
			    length)
			return true;
	}
	return false;
}

struct pattern {
	unsigned char size;
	const char *bytes; /* after the prefix that 64-bit operands take */
};

static const struct pattern sets_frame[] = { { 2, "\x89\xe5" },
					     { 2, "\x8b\xec" },
					     {} };
static const struct pattern grows_stack[] = { { 2, "\x83\xec" },
					      { 2, "\x81\xec" },
					      {} };

static bool is_at(const struct op_cpu *cpu, const struct op_code_window *code,
		  size_t at, const struct pattern *patterns)
{
	if (cpu->machine == EM_X86_64 &&
	    (at >= code->size || code->bytes[at++] != REX_W))
		return false;
	for (; patterns->size; patterns++)
		if (at + patterns->size <= code->size &&
		    !memcmp(code->bytes + at, patterns->bytes, patterns->size))
			return true;
	return false;
}

/* The offset of the first match from @from up to @to, or SIZE_MAX. */
static size_t find(const struct op_cpu *cpu, const struct op_code_window *code,
		   size_t from, size_t to, const struct pattern *patterns)
{
	for (size_t at = from; at < to; at++)
		if (is_at(cpu, code, at, patterns) &&
		    (patterns != sets_frame ||
		     (at && code->bytes[at - 1] == PUSH_BP)))
			return at;
	return SIZE_MAX;
}

/* What only a function without a frame runs: its start, its end, or a stub. */
static bool needs_bare_stack(const struct op_cpu *cpu,
			     const struct op_code_window *code)
{
	const unsigned char *next = code->bytes + code->at;

	if (code->size - code->at < 4)
		return code->size > code->at && *next == RET;
	next += *next == 0xf2; /* bnd */
	return next[0] == RET || next[0] == RET_AND_POP ||
	       (next[0] == PUSH_BP &&
		is_at(cpu, code, code->at + 1, sets_frame)) ||
	       !memcmp(next, "\xf3\x0f\x1e", 3) /* endbr */ ||
	       (!code->is_generated && next[0] == 0xff &&
		(next[1] == 0x25 || next[1] == 0xa3));
}

static struct op_rule unless_frameless(struct op_rule rule)
{
	rule.flags |= OP_RULE_MAY_BE_FRAMELESS;
	return rule;
}

static struct op_rule after_push(const struct op_cpu *cpu)
{
	struct op_rule rule = cpu->frameless;

	rule.cfa_offset += cpu->convention.word_size;
	return rule;
}

/* The offset after the last epilogue before the address, or else @from. */
static size_t after_last_epilogue(const struct op_code_window *code,
				  size_t from)
{
	for (size_t at = code->at; at >= from + 2; at--) {
		const unsigned char *last = code->bytes + at - 2;

		if ((last[0] == POP_BP || last[0] == LEAVE) &&
		    (last[1] == RET || last[1] == RET_AND_POP))
			return at;
	}
	return from;
}

static struct op_rule infer_generated(const struct op_cpu *cpu,
				      const struct op_code_window *code)
{
	size_t from = code->at - OP_MIN(code->at, (size_t)GENERATED_LOOKBACK);
	size_t own = after_last_epilogue(code, from);
	struct op_rule rule = unless_frameless(cpu->framed);

	if (find(cpu, code, code->at, code->at + GENERATED_LOOKAHEAD,
		 sets_frame) != SIZE_MAX)
		return rule;
	/* Locals that are not yet written may hold an old return address. */
	if (find(cpu, code, own, code->at, grows_stack) != SIZE_MAX)
		return cpu->framed;
	/* Unless padding follows, that epilogue may be an early way out. */
	if (code->bytes[own] != INT3 &&
	    find(cpu, code, from, own, grows_stack) != SIZE_MAX)
		rule.flags |= OP_RULE_MAY_BE_STALE;
	return rule;
}

/* Without bounds, what lies before may be another function's. */
static struct op_rule infer_unbounded(const struct op_cpu *cpu,
				      const struct op_code_window *code)
{
	if (code->is_generated)
		return infer_generated(cpu, code);
	return is_at(cpu, code, code->at, grows_stack) ?
		       unless_frameless((struct op_rule){}) :
		       (struct op_rule){};
}

static bool may_be_in_epilogue(const struct op_code_window *code, size_t setup)
{
	size_t size = OP_MIN(code->at - setup, (size_t)EPILOGUE_SIZE);
	const unsigned char *before = code->bytes + code->at - size;

	return memchr(before, POP_BP, size) || memchr(before, LEAVE, size);
}

/* gcc then pushes a copy of the return address, some way below the true one. */
static bool has_realigned(const struct op_code_window *code, size_t setup)
{
	const unsigned char *push = code->bytes + setup - 4;

	return setup >= 4 && push[0] == 0xff && push[1] >> 3 == 016 &&
	       push[2] >= 0xf8;
}

/* The prologue at @setup may have been skipped, or its work undone. */
static struct op_rule framed_with_doubt(const struct op_cpu *cpu,
					const struct op_code_window *code,
					size_t setup)
{
	struct op_rule rule = unless_frameless(cpu->framed);

	if (find(cpu, code, setup, code->at, grows_stack) != SIZE_MAX)
		rule.flags |= OP_RULE_MAY_BE_STALE;
	return rule;
}

static struct op_rule infer(const struct op_cpu *cpu,
			    const struct op_code_window *code)
{
	size_t setup = code->from_start ?
			       find(cpu, code, 0, code->at, sets_frame) :
			       SIZE_MAX;

	if (setup != SIZE_MAX && has_realigned(code, setup))
		return (struct op_rule){};
	if (code->is_return)
		return code->is_generated || setup != SIZE_MAX ?
			       cpu->framed :
			       (struct op_rule){};
	if ((code->from_start && !code->at) || needs_bare_stack(cpu, code))
		return cpu->frameless;
	unsigned char last = code->at ? code->bytes[code->at - 1] : 0;

	if (last == PUSH_BP && is_at(cpu, code, code->at, sets_frame))
		return after_push(cpu);
	if (!code->from_start)
		return infer_unbounded(cpu, code);
	if (setup <= PROLOGUE_SIZE && !may_be_in_epilogue(code, setup))
		return cpu->framed;
	if (setup != SIZE_MAX)
		return framed_with_doubt(cpu, code, setup);
	return find(cpu, code, 0, code->at, grows_stack) == SIZE_MAX ?
		       unless_frameless((struct op_rule){}) :
		       (struct op_rule){};
}

/* The instruction leaves its return address in rcx. */
static bool is_new_task(const struct op_registers *registers)
{
	return !registers->values[0];
}

/* Static programs have no table for this. The offsets are those of edi. */
static int32_t i386_signal_context(const unsigned char *code, size_t size)
{
	static const char sigreturn[] = "\x58\xb8\x77\0\0\0\xcd\x80";
	static const char rt_sigreturn[] = "\xb8\xad\0\0\0\xcd\x80";

	if (size < sizeof(sigreturn))
		return 0;
	if (!memcmp(code, sigreturn, sizeof(sigreturn) - 1))
		return 20;
	return memcmp(code, rt_sigreturn, sizeof(rt_sigreturn) - 1) ? 0 : 176;
}

static const uint8_t i386_context_slots[] = { 7, 6, 5, 4, 3, 2, 1, 0, 10, 10 };

#define U OP_UNKNOWN

const struct op_cpu op_cpu_x86_64 = {
	.machine = EM_X86_64,
	.convention = OP_X86_64_CONVENTION,
	.register_count = 17,
	/* rax rdx rcx rbx rsi rdi rbp rsp r8..r15 */
	.sampled_as = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23,
			-1 },
	.sampled_pc = 8,
	.frameless = { OP_RULE_COMPACT, OP_RULE_INFERRED, 7, 8, { -8 } },
	.framed = { OP_RULE_COMPACT,
		    OP_RULE_INFERRED,
		    6,
		    16,
		    { -8, -16, U, U, U, U, U } },
	.ends_with_call = ends_with_call,
	.infer = infer,
	.system_call_size = op_x86_64_system_call_size,
	.is_new_task = is_new_task,
};

const struct op_cpu op_cpu_i386 = {
	.machine = EM_386,
	.convention = { 4, 4, 5, 5, { 8, 5, 3, 6, 7 } },
	.register_count = 9,
	/* eax ecx edx ebx esp ebp esi edi */
	.sampled_as = { 0, 2, 3, 1, 7, 6, 4, 5, -1 },
	.sampled_pc = 8,
	.frameless = { OP_RULE_COMPACT, OP_RULE_INFERRED, 4, 4, { -4 } },
	.framed = { OP_RULE_COMPACT,
		    OP_RULE_INFERRED,
		    5,
		    8,
		    { -4, -8, U, U, U } },
	.ends_with_call = ends_with_call,
	.infer = infer,
	.signal_context = i386_signal_context,
	.context_slots = i386_context_slots,
};
