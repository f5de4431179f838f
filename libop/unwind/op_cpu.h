/* op_cpu.h: everything about unwinding that is particular to one kind of CPU.
 */
#ifndef OP_CPU_H
#define OP_CPU_H
#include <stddef.h>

#include "libop/unwind/op_step.h"

/** How much code around an address a CPU may want to see. */
enum {
	OP_CODE_BEFORE = 4096,
	OP_CODE_AFTER = 512,
	OP_LONGEST_CALL = 16
};

/** Code around the address at bytes[at]. */
struct op_code_window {
	const unsigned char *bytes;
	size_t at, size;
	bool from_start; /* bytes begin where the function does */
	bool is_generated; /* by a JIT compiler, so it keeps a frame pointer */
	bool is_return; /* a call is under way there */
	bool is_stub; /* of a PLT */
	uint64_t address;
};

struct op_cpu {
	uint16_t machine; /* EM_* */
	struct op_convention convention;
	/* For each DWARF register, its number in the host's samples; or -1. */
	uint8_t register_count;
	int8_t sampled_as[OP_MAX_REGISTERS];
	int8_t sampled_pc;
	/** The rule for a function that has not touched the stack. */
	struct op_rule frameless;
	/** The rule for one that has set up its frame pointer. */
	struct op_rule framed;

	/** Whether the @size bytes at @code, maybe none, end with a call. */
	bool (*ends_with_call)(const struct op_cpu *cpu,
			       const unsigned char *code, size_t size);
	/** What the code itself shows of its frame: OP_RULE_NONE unless
	 * certain. */
	struct op_rule (*infer)(const struct op_cpu *cpu,
				const struct op_code_window *code);

	/** That goes through a function step by step, so it may skip nothing.
	 */
	bool infers_stepwise;

	/** Of an instruction that may precede the entry point's first; or 0. */
	uint8_t landing_pad_size;

	/* The rest may be NULL. */

	/** Put right a rule that some well-known table has wrong. */
	void (*mend_rule)(struct op_rule *rule);
	/**
	 * Where tables cannot say that a frame is the first: whether @code,
	 * which follows a call, ends the thread.
	 */
	bool (*ends_thread)(const unsigned char *code, size_t size);

	/** A return address without its mode or signature. */
	uint64_t (*code_address)(uint64_t address);
	/** If @code returns from a signal, the offset of the registers from sp.
	 */
	int32_t (*signal_context)(const unsigned char *code, size_t size);
	/** The word there for each register and then the pc, unless in order.
	 */
	const uint8_t *context_slots;
	/** How far into its system call instruction a sleeping task is; or 0.
	 */
	unsigned int (*system_call_size)(const struct op_registers *registers);
	/** Whether a task that is in clone() is the new one. */
	bool (*is_new_task)(const struct op_registers *registers);
	/** Whether a task in the kernel has just been born on a new stack. */
	bool (*is_on_new_stack)(const struct op_registers *registers);
};

extern const struct op_cpu op_cpu_x86_64, op_cpu_i386, op_cpu_arm64, op_cpu_arm;

/** The registers that samples must have on this host; 0 if it is unsupported.
 */
uint64_t op_cpu_sampled_registers(void);
/** The CPU of this host's processes with the PERF_SAMPLE_REGS_ABI_* @abi. */
const struct op_cpu *op_cpu_of_host(uint64_t abi);
/** @sampled holds a 64-bit value for each bit of @mask. */
void op_cpu_load(const struct op_cpu *cpu, const void *sampled, uint64_t mask,
		 struct op_registers *ret);
#endif
