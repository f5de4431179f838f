#include <elf.h>

#include "libop/unwind/op_arm_ahead.h"

static uint32_t number_at(const unsigned char *code, size_t size)
{
	uint32_t value = 0;

	memcpy(&value, code, size);
	return value;
}

/* The mode is not known here, so a call of either will do. */
static bool ends_with_call(const struct op_cpu *cpu, const unsigned char *code,
			   size_t size)
{
	(void)cpu;
	if (size < 4)
		return false;
	uint32_t word = number_at(code + size - 4, 4);

	return (word & 0xc000f800) == 0xc000f000 /* Thumb: bl, blx */ ||
	       (word & 0xff870000) == 0x47800000 /* Thumb: blx rN */ ||
	       (word & 0x0f000000) == 0x0b000000 ||
	       word >> 25 == 0x7d /* bl, blx */ ||
	       (word & 0x0ffffff0) == 0x012fff30 /* blx rN */;
}

static struct op_rule infer(const struct op_cpu *cpu,
			    const struct op_code_window *code)
{
	if (code->is_return)
		return op_arm_look_back(cpu, code);
	if (code->is_stub || (code->from_start && !code->at))
		return cpu->frameless;
	struct op_rule rule = op_arm_look_ahead(cpu, code, (struct op_rule){});

	if (rule.kind || !code->from_start)
		return rule;
	/* A frame that was made before may be gone by now, but none stays none.
	 */
	rule = op_arm_look_back(cpu, code);
	return rule.cfa_offset ? (struct op_rule){} : rule;
}

static uint64_t code_address(uint64_t address)
{
	return address & ~1ULL; /* the bit that means Thumb */
}

/* mov r7, #N; svc #0, in any encoding. The offset is that of sigcontext's r0.
 */
static int32_t signal_context(const unsigned char *code, size_t size)
{
	enum {
		SIGRETURN = 119,
		RT_SIGRETURN = 173
	};
	uint32_t call = 0;

	if (size < 8)
		return 0;
	uint32_t first = number_at(code, 4), second = number_at(code + 4, 4);

	if ((first >> 8 == 0xe3a070 && second >> 24 == 0xef) ||
	    first >> 8 == 0xdf0027)
		call = first & 0xff;
	else if ((first & 0xff00ffff) == 0x0700f04f &&
		 (second & 0xffff) == 0xdf00)
		call = first >> 16 & 0xff;
	return call == SIGRETURN ? 32 : call == RT_SIGRETURN ? 160 : 0;
}

/* In a new thread, clone() calls its function and then exits. */
static bool ends_thread(const unsigned char *code, size_t size)
{
	static const char thumb_exit[] = "\x4f\xf0\x01\x07\x00\xdf";
	static const char arm_exit[] = "\x01\x70\xa0\xe3\x00\x00\x00\xef";

	return size >= sizeof(arm_exit) - 1 &&
	       (!memcmp(code, thumb_exit, sizeof(thumb_exit) - 1) ||
		!memcmp(code, arm_exit, sizeof(arm_exit) - 1));
}

const struct op_cpu op_cpu_arm = {
	.machine = EM_ARM,
	.convention = { 4,
			OP_ARM_SP,
			OP_ARM_FP,
			9,
			{ OP_ARM_LR, OP_ARM_FP, 4, 5, 6, 7, 8, 9, 10 } },
	.register_count = 15,
	.sampled_as = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14 },
#ifdef __aarch64__
	.sampled_pc = 32,
#else
	.sampled_pc = OP_ARM_PC,
#endif
	.frameless = { OP_RULE_COMPACT, OP_RULE_INFERRED, OP_ARM_SP, 0, {} },
	.ends_with_call = ends_with_call,
	.infer = infer,
	.infers_stepwise = true,
	.ends_thread = ends_thread,
	.code_address = code_address,
	.signal_context = signal_context,
};
